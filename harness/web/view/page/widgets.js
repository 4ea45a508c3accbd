// Small parts that several screens share.

import { el } from "../static/dom.js";
import * as format from "./format.js";

export const FAULTS = ["unparsed", "illegal", "truncated", "refused"];

export const badge = (tone, text) => el("span.badge", { class: tone }, text);
export const notice = (tone, ...content) => el("p.notice", { class: tone }, content);
export const leftOut = ({ problems }) => problems.map((text) => notice("warn", `Left out: ${text}`));
export const heading = (title, ...rest) => el("div.row", el("h2", title), rest);
/** A task's name, which may wrap after each underscore. */
export const breakable = (name) => name.split(/(?<=_)/).map((piece) => [piece, el("wbr")]);

/** `options` are [value, text] pairs. */
export function chooser(label, options, chosen, onChoose) {
  const items = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  const onchange = (event) => onChoose(event.target.value);
  return el("label.field", el("span", label), el("select", { "data-keep": label, onchange }, items));
}

export function runChooser(label, runs, chosen, onChoose) {
  const tasks = (run) =>
    run.tasks.length > 2 ? `${run.tasks.length} tasks` : run.tasks.map((task) => task.name).join(", ");
  const text = (run) =>
    [run.label, run.settings, tasks(run), run.is_running ? "running" : format.date(run.date)]
      .filter(Boolean)
      .join(" · ");
  return chooser(
    label,
    runs.map((run) => [run.id, text(run)]),
    chosen,
    onChoose,
  );
}

export function pager({ page, pages }, linkTo) {
  if (!(pages > 1)) return null;
  const step = (to, label, sign) =>
    to < 1 || to > pages
      ? el("button", { disabled: true, "aria-label": label }, sign)
      : el("a.button", { href: linkTo(to), "aria-label": label, "data-keep": label }, sign);
  const place = el("span.muted.small", `${format.count(page)} of ${format.count(pages)}`);
  return el("div.pager.row.apart", step(page - 1, "Previous page", "‹"), place, step(page + 1, "Next page", "›"));
}

/** The reasons to take a task's score with care. */
export function marks(summary, isRunning) {
  const done = `${format.count(summary.n + summary.errors)} of ${format.count(summary.planned)}`;
  return [
    isRunning ? badge("accent", `running: ${done}`) : summary.incomplete && badge("bad", "incomplete"),
    summary.marks.map((mark) => badge("warn", mark)),
  ];
}

/** What became of one sample. */
export function verdict(row) {
  if (row.score === null) return row.kinds.includes("failed") ? badge("bad", "failed") : badge("", "no score");
  const isRight = row.kinds.includes("right");
  // Only an answer with a target is right or wrong. A game just has a score.
  if (!row.target || ![0, 1].includes(row.score)) return badge(isRight ? "good" : "", format.score(row.score));
  return isRight ? badge("good", "right") : badge("bad", "wrong");
}

export const faults = (row) => FAULTS.filter((fault) => row.kinds.includes(fault)).map((fault) => badge("warn", fault));

/** Built only when it is opened. */
export function folded(title, build) {
  const details = el("details", el("summary", title));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

export function table(columns, rows, className) {
  const kind = (name) => (name.startsWith(">") ? "number" : "");
  const head = el(
    "tr",
    columns.map((name) => el("th", { class: kind(name) }, name.replace(/^>/, ""))),
  );
  const body = rows.map((cells) =>
    el(
      "tr",
      cells.map((cell, index) => el("td", { class: kind(columns[index]) }, cell)),
    ),
  );
  return el("div.scrolls", el("table", { class: className }, el("thead", head), el("tbody", body)));
}
