// Finding the run that an address names. Nothing else is ever shown in its place without a word.

import { el } from "../static/dom.js";
import * as format from "./format.js";
import { link } from "./route.js";
import { notice } from "./widgets.js";

/** By id, each run that this page has seen under way, as it was last seen. A stopped run leaves no files. */
const seenRunning = new Map();

export function remember(overview) {
  for (const run of overview.runs) {
    if (run.is_running) seenRunning.set(run.id, run);
    else seenRunning.delete(run.id);
  }
}

/** The runs to choose among, beside this one: those of its tournament or threshold search, or else the folder's. */
export function runsBeside({ runs, unranked_runs }, id) {
  return [runs, ...unranked_runs].find((some) => some.some((run) => run.id === id)) ?? runs;
}

/** A link to a run's samples, or null if the run isn't here, as in a report. */
export function toSamples(overview, id, content) {
  const isHere = runsBeside(overview, id).some((run) => run.id === id);
  return isHere ? el("a", { href: link("samples", { run: id }) }, content) : null;
}

/** The run with this id or, if that one has stopped, the newest that resumed it. */
export function findRun(overview, id) {
  const [runs, stopped] = [runsBeside(overview, id), seenRunning.get(id)];
  return (
    runs.find((run) => run.id === id || run.former_ids.includes(id)) ??
    runs.find((run) => run.setup === stopped?.setup && run.date > stopped.date)
  );
}

/** Whether a screen of `run` must be built again, since that run has gone. */
export const isGone = (overview, run) => !runsBeside(overview, run.id).some((other) => other.id === run.id);

export function missingRun(id) {
  const run = seenRunning.get(id);
  if (!run) {
    const advice = "It may be in another folder, or may have stopped before it was saved. ";
    return unknown(`This folder has no run ${id}. ${advice}`, link("runs"), "See its runs");
  }
  const total = (...keys) => run.tasks.flatMap((task) => keys.map((key) => task[key])).reduce((a, b) => a + b);
  return notice(
    "warn",
    el("strong", `The run of ${run.label} has stopped. `),
    `It was last seen at ${format.count(total("n", "errors"))} of ${format.plural(total("planned"), "episode")}. `,
    "The same command resumes it, and this page will then show the resumed run.",
  );
}

/** A notice if `run` stands in for the stopped run `id`. */
export const resumedNotice = (run, id) =>
  id !== run.id && seenRunning.has(id) && notice("accent", `The run of ${run.label} stopped. This one resumed it.`);

/** Says that the address names something that isn't here, with a way on. */
export const unknown = (text, href, title) => notice("warn", text, el("a", { href }, title), ".");
