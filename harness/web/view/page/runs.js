// Every run in the folder, with those that a newer one has replaced on the leaderboard.

import { el } from "../static/dom.js";
import * as format from "./format.js";
import { link } from "./route.js";
import { badge, leftOut, table } from "./widgets.js";

const TASKS_NAMED = 3;

export function runsScreen(overview) {
  const columns = ["Model", "Started", "Tasks", "State", ">Scored", ">Failed", ">Cost"];
  return el("div.stack", leftOut(overview), el("section.card", table(columns, overview.runs.map(row), "runs")));
}

function row(run) {
  const total = (key) => run.tasks.reduce((sum, task) => sum + task[key], 0);
  const names = run.tasks.map((task) => task.name);
  const more = names.length > TASKS_NAMED ? ` and ${names.length - TASKS_NAMED} more` : "";
  const state = run.tasks.some((task) => task.incomplete) ? badge("bad", "incomplete") : badge("good", "finished");
  return [
    [el("a", { href: link("samples", { run: run.id }) }, run.label), el("div.muted.small", run.settings)],
    format.date(run.date),
    el("span.muted", { title: names.join(", ") }, names.slice(0, TASKS_NAMED).join(", ") + more),
    [
      run.is_running ? badge("accent", "running") : state,
      " ",
      !run.is_current && !run.is_running && badge("", "superseded"),
    ],
    `${format.count(total("n"))} of ${format.count(total("planned"))}`,
    format.count(total("errors")),
    format.dollars(run.tasks.some((task) => task.cost !== null) ? total("cost") : null),
  ];
}
