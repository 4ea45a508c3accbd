// Two runs side by side, and the samples on which they differ.

import { el } from "../static/dom.js";
import * as format from "./format.js";
import { findRun, isGone, missingRun, resumedNotice, runsBeside, unknown } from "./lookup.js";
import { amend, go, link } from "./route.js";
import { sampleCard } from "./sample.js";
import { axisLabels, intervalBar, scale } from "./scale.js";
import { source } from "./source.js";
import { folded, heading, notice, pager, runChooser, table, verdict } from "./widgets.js";

const MOST_NAMED = 3;

export async function compareScreen(overview, query) {
  const runs = [...new Set([query.a, query.b].flatMap((id) => runsBeside(overview, id ?? query.a)))];
  const missing = [query.a, query.b].filter((id) => id && !findRun(overview, id));
  if (missing.length) return el("div.stack", missing.map(missingRun));
  if (runs.length < 2) return el("p.card.empty", "A comparison needs two runs, and this folder has one.");
  const overlap = (one, other) =>
    one !== other && one.tasks.some((task) => other.tasks.some((candidate) => candidate.name === task.name));
  const a = findRun(overview, query.a) ?? runs.find((run) => runs.some((other) => overlap(run, other))) ?? runs[0];
  const b = findRun(overview, query.b) ?? runs.find((run) => overlap(run, a)) ?? runs.find((run) => run !== a);
  const pair = { a: a.id, b: b.id };
  amend(pair);
  const choosers = ["a", "b"].map((side) =>
    runChooser(side.toUpperCase(), runs, pair[side], (id) => go("compare", { ...pair, [side]: id })),
  );
  const content = await source.compare({ ...pair, task: query.task, page: query.page }).then(
    (found) => comparison(found, [a, b], query),
    (error) => notice("warn", error.message),
  );
  const resumed = [resumedNotice(a, query.a), resumedNotice(b, query.b)];
  const hasEnded = (latest, run) => isGone(latest, run) || findRun(latest, run.id).is_running !== run.is_running;
  // A comparison stays as it was while a run goes on, so that it can be read.
  return Object.assign(el("div.stack", resumed, el("div.columns", choosers), content), {
    refresh() {},
    isStale: (latest) => hasEnded(latest, a) || hasEnded(latest, b),
  });
}

async function comparison({ differences, warnings, differing }, runs, query) {
  const pair = { a: runs[0].id, b: runs[1].id };
  if (query.task && query.task !== differing.name)
    return unknown(`These runs have no comparison of ${query.task}. `, link("compare", pair), "See what they share");
  const here = { ...pair, task: differing.name, page: differing.page };
  const doc = query.doc ?? differing.rows[0]?.a.doc;
  // Rows may have moved between the runs.
  const docs = [doc, differing.rows.find((row) => String(row.a.doc) === String(doc))?.b.doc ?? doc];
  const stepping = (key) => ({ step: query[key], onStep: (step) => amend({ task: here.task, doc, [key]: step }) });
  const side = async (run, index) =>
    el(
      "div.stack.tight",
      el("h3", `${"AB"[index]}: `, el("span.name", [run.label, run.settings].filter(Boolean).join(" · "))),
      await sampleCard(
        { run: run.id, task: differing.tasks[index], doc: docs[index] },
        stepping(`step_${"ab"[index]}`),
      ),
    );
  const item = (row) =>
    el(
      "a.pair",
      {
        href: link("compare", { ...here, doc: row.a.doc }),
        "aria-current": String(row.a.doc) === String(doc) && "true",
        "data-keep": `doc ${row.a.doc}`,
      },
      el("span.id", `#${row.a.doc}`),
      verdict(row.a),
      el("span.muted", "→"),
      verdict(row.b),
    );
  const { higher, lower } = differences.find((difference) => difference.name === differing.name);
  return [
    runs.some((run) => run.is_running) && notice("accent", "A run is still under way. Reload to compare more of it."),
    warnings.length > 0 && el("div.notice.warn.warnings", gathered(warnings)),
    el(
      "section.card.stack.tight",
      heading("B minus A", el("span.muted", "on the documents that both scored")),
      differenceTable(differences, pair, differing.name),
    ),
    el(
      "section.card.stack.tight",
      heading(
        differing.name,
        el(
          "span.muted",
          `${format.plural(higher + lower, "sample")} on which they differ, from A to B`,
          !source.isLive &&
            differing.rows.length < higher + lower &&
            `, of which this report lists ${differing.rows.length}`,
        ),
      ),
      el("div.pairs", differing.rows.map(item)),
      pager(differing, (page) => link("compare", { ...here, page })),
    ),
    doc !== undefined && el("div.columns", await Promise.all(runs.map(side))),
  ];
}

/** Each is "task: problem". A problem that many tasks share is told once, after the rarer ones. */
function gathered(warnings) {
  const tasks = new Map();
  for (const warning of warnings) {
    const [, task, problem] = warning.match(/^(.*?): (.*)$/s);
    tasks.set(problem, [...(tasks.get(problem) ?? []), task]);
  }
  const line = ([problem, names]) =>
    names.length > MOST_NAMED
      ? folded(`${names.length} tasks: ${problem}`, () => el("p", names.join(", ")))
      : el("p", `${names.join(", ")}: ${problem}`);
  return [...tasks].sort(([, a], [, b]) => a.length - b.length).map(line);
}

function differenceTable(differences, pair, chosen) {
  const reach = Math.max(
    0.1,
    ...differences.flatMap(({ change }) => [change.value, ...(change.ci95 ?? [])]).map(Math.abs),
  );
  const axis = scale([-reach, reach]);
  const row = ({ name, metric, a, b, change, pairs, higher, lower, tasks }) => {
    const tone = change.ci95 && (change.ci95[0] > 0 || change.ci95[1] < 0) ? "" : "unranked";
    return [
      tasks.length
        ? el("a", { href: link("compare", { ...pair, task: name }), "aria-current": name === chosen && "true" }, name)
        : name,
      el("strong", format.score(change.value, true)),
      intervalBar(axis, { score: change.value, ci95: change.ci95, chance: 0 }, tone),
      format.interval(change.ci95, true),
      format.score(a.value),
      format.score(b.value),
      ...[pairs, higher, lower].map(format.count),
      el("span.muted", metric),
    ];
  };
  const columns = ["Task", ">B − A", "", ">95% CI", ">A", ">B", ">Pairs", ">B higher", ">B lower", "Metric"];
  const whole = table(columns, differences.map(row), "with-bars differences");
  whole.querySelector("th:nth-child(3)").append(axisLabels(axis));
  return whole;
}
