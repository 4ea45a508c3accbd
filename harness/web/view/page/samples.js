// A task's samples, filtered, beside the one that is open.

import { el, fill } from "../static/dom.js";
import * as format from "./format.js";
import { findRun, isGone, missingRun, resumedNotice, runsBeside, unknown } from "./lookup.js";
import { amend, go, link } from "./route.js";
import { sampleCard } from "./sample.js";
import { source } from "./source.js";
import { chooser, faults, marks, notice, pager, runChooser, verdict } from "./widgets.js";

const ALWAYS_OFFERED = ["all", "wrong", "unparsed", "failed"];
const UNBOUNDED = { wrong: "below 1", right: "1 or more" };

export async function samplesScreen(overview, query) {
  const run = query.run ? findRun(overview, query.run) : overview.runs[0];
  if (!run) return missingRun(query.run);
  amend({ run: run.id });
  const show = query.show ?? "all";
  const task = chooseTask(overview, run, query.task, show)?.name;
  if (!task)
    return unknown(
      `This run of ${run.label} has no task ${query.task}. `,
      link("samples", { run: run.id }),
      "See its tasks",
    );
  const here = { run: run.id, task, show };
  const [summary, chips, list, detail] = [
    el("p.summary"),
    el("div.row.filters"),
    el("aside.card.list"),
    el("div.stack"),
  ];
  const runs = el("div.field");
  let doc = query.doc;
  let isOpen = false;

  async function refresh(latest, apply = (change) => change()) {
    const now = findRun(latest, run.id);
    const found = await source
      .samples({ ...here, page: query.page })
      .catch((error) => ({ problem: error.message, rows: [], counts: {} }));
    doc ??= found.rows[0]?.doc;
    const onStep = (step) => amend({ task, doc, step });
    // Without the list there is nothing to open, and its notice says why.
    const mayOpen = !isOpen && doc !== undefined && found.pages;
    const card = mayOpen && (await sampleCard({ run: run.id, task, doc }, { step: query.step, onStep }));
    isOpen ||= card && card.matches(".sample"); // A run under way may reach the document later.
    const open = (id) => {
      const shared = chooseTask(latest, findRun(latest, id), task, show)?.name;
      go("samples", { run: id, task: shared, show: sharedFilter(show) });
    };
    apply(() => {
      fill(runs, runChooser("Run", runsBeside(latest, run.id), run.id, open));
      fill(
        summary,
        describeTask(
          now.tasks.find((candidate) => candidate.name === task),
          now.is_running,
        ),
      );
      fill(chips, filterChips(found, here));
      fill(list, sampleList(found, { ...here, page: found.page }, doc));
      if (card || !isOpen) fill(detail, found.problem && notice("warn", found.problem), card);
    });
  }

  await refresh(overview);
  const choosers = el(
    "div.choosers",
    runs,
    chooser(
      "Task",
      run.tasks.map(({ name }) => [name, name]),
      task,
      (name) => go("samples", { ...here, task: name, show: sharedFilter(show) }),
    ),
    chips,
  );
  const whole = el(
    "div.stack",
    resumedNotice(run, query.run),
    choosers,
    summary,
    el("div.with-side.wide", list, detail),
  );
  return Object.assign(whole, { refresh, isStale: (latest) => isGone(latest, run) });
}

/** Only a task with a judge has the filter "judged". */
const sharedFilter = (show) => (show === "judged" ? "all" : show);

/** For a group, the first of its tasks that has something to show. Undefined if the run has no such task. */
function chooseTask(overview, run, name, show) {
  const below = (name) => [
    name,
    ...(overview.boards.find((board) => board.name === name)?.members ?? []).flatMap(below),
  ];
  const tasks = run.tasks.filter((task) => !name || below(name).includes(task.name));
  return tasks.find((task) => task[show === "failed" ? "errors" : show]) ?? tasks[0];
}

function describeTask(task, isRunning) {
  const facts = [
    task.ci95 && `95% CI ${format.interval(task.ci95)}`,
    task.chance !== null && `chance ${format.score(task.chance)}`,
    task.conditions,
    ...task.delivery,
  ];
  return [
    el("strong", format.score(task.score)),
    el("span.muted", facts.filter(Boolean).join(" · ")),
    marks(task, isRunning),
    task.notes.map((note) => el("span.note.muted.small", note)),
  ];
}

function filterChips({ counts, is_fraction }, here) {
  const name = (show) => (is_fraction === false && UNBOUNDED[show]) || show;
  const chip = ([show, count]) =>
    el(
      "a.button",
      { href: link("samples", { ...here, show }), "aria-current": show === here.show && "true", "data-keep": show },
      name(show),
      el("span.muted.small", format.count(count)),
    );
  return Object.entries(counts)
    .filter(([show, count]) => count || ALWAYS_OFFERED.includes(show) || show === here.show)
    .map(chip);
}

function sampleList(found, here, doc) {
  const item = (row) =>
    el(
      "a",
      {
        href: link("samples", { ...here, doc: row.doc }),
        "aria-current": String(row.doc) === String(doc) && "true",
        "data-keep": `doc ${row.doc}`,
      },
      el("span.id", `#${row.doc}`),
      el("span.answer.muted", row.error ?? faults(row)[0] ?? row.answer),
      verdict(row),
    );
  return [
    el(
      "div.items",
      { "data-keep": `list ${Object.values(here)}` },
      found.rows.map(item),
      !found.rows.length && el("p.empty", "No such samples."),
    ),
    found.omitted > 0 &&
      el(
        "p.pager.muted.small",
        `${format.count(found.omitted)} more ${found.omitted > 1 ? "aren't" : "isn't"} in this report.`,
      ),
    pager(found, (page) => link("samples", { ...here, page })),
  ];
}
