// Models as rows and benchmarks as columns, and the mean over a study's replicates.

import { el, fill, svg } from "../static/dom.js";
import * as format from "./format.js";
import { link } from "./route.js";
import { axisLabels, intervalBar, percent, scale } from "./scale.js";
import { source } from "./source.js";
import { badge, breakable, heading, notice, table } from "./widgets.js";

const BOLD = "Bold: the best model, and those not significantly worse. Baselines are never bold.";
const LONGEST_IN_HEADER = 24;

/** The leaderboard is built again at each step of a running run, and the table needn't be asked for again. */
let latest = {};

/** The cards for these tasks and groups. `chosen` names the one whose replicates are listed. */
export async function gridCards(overview, names, chosen) {
  const finished = overview.runs.filter((run) => !run.is_running);
  const [tasks, key] = [names.join(","), JSON.stringify([names, finished.map((run) => run.id)])];
  if (latest.key !== key) {
    const grid = await source.grid({ tasks, quick: true });
    if (latest.key !== key) latest = { key, grid }; // Another build may have got it meanwhile, and asked for the tests.
  }
  const [asked, holder] = [latest, el("div.stack.grid-cards")];
  const draw = (grid) => {
    const indices = names.flatMap((name) => grid.columns.flatMap(({ task }, index) => (task === name ? index : [])));
    const own = indices.filter((index) => grid.columns[index].task === chosen);
    return fill(
      holder,
      indices.length > own.length && gridCard(grid, indices, finished.length < overview.runs.length),
      own.map((index) => replicatesCard(grid, index)),
    );
  };
  // The tests come later, since the server must read the samples files for them.
  if (draw(asked.grid).hasChildNodes() && !asked.grid.is_tested) {
    (asked.tested ??= source.grid({ tasks })).then(
      (grid) => draw((asked.grid = grid)),
      (error) => holder.append(notice("warn", error.message)),
    );
  }
  return holder;
}

function gridCard({ columns, rows, notes, is_tested }, indices, isRunning) {
  const shown = rows.filter((row) => indices.some((index) => row.cells[index]));
  const href = (index) => link("leaderboard", { task: columns[index].task });
  const remarks = (index) => [columns[index].note, columns[index].conditions].filter(Boolean).join(", ");
  // A long text would make the whole header tall, even while its column is scrolled out of sight.
  const footnotes = [...new Set(indices.map(remarks).filter((text) => text.length > LONGEST_IN_HEADER))];
  const title = (index) => {
    const { task, metric, higher_is_better } = columns[index];
    const number = footnotes.indexOf(remarks(index)) + 1;
    const about = [breakable(metric), !higher_is_better && "lower is better", number ? `see note ${number}` : remarks(index)];
    const lines = about.filter(Boolean).map((text) => el("small", text));
    return el("th", el("a", { href: href(index) }, breakable(task)), lines);
  };
  const line = (row) =>
    el(
      "tr",
      { class: row.is_baseline && "baseline" },
      el("th", { scope: "row" }, row.label),
      indices.map((index) => el("td", row.cells[index] ? score(row.cells[index], href(index)) : "–")),
    );
  const chance = (index) => {
    const stated = shown.map((row) => row.cells[index]?.chance).filter(Number.isFinite);
    const ends = stated.length ? [Math.min(...stated), Math.max(...stated)] : [null];
    return el("td", [...new Set(ends.map((end) => format.score(end)))].join(" to "));
  };
  const hasBold = shown.some((row) => indices.some((index) => row.cells[index]?.not_worse));
  const legend = [
    "Under each score is its 95% interval.",
    hasBold && BOLD,
    !is_tested && "The samples are still being read, to find the best models.",
    isRunning && "Runs under way are left out.",
  ];
  return el(
    "section.card.stack.tight",
    { "aria-label": "Models by benchmark" },
    el(
      "div.scrolls",
      { "data-keep": "grid" },
      el(
        "table.grid",
        el("thead", el("tr", el("th", "Model"), indices.map(title))),
        el("tbody", shown.map(line), el("tr.baseline", el("th", { scope: "row" }, "chance"), indices.map(chance))),
      ),
    ),
    footnotes.map((text, index) => el("p.footnote.muted.small", `Note ${index + 1}: ${text}`)),
    el("p.muted.small", [...legend, ...notes].filter(Boolean).join(" ")),
  );
}

const cellMarks = (cell) => [
  cell.incomplete && badge("bad", "incomplete"),
  cell.marks.map((mark) => badge("warn", mark)),
];

function score(cell, href) {
  return [
    el("a.plain", { href }, el(cell.not_worse ? "strong" : "span", format.score(cell.mean))),
    cell.ci95 && el("small", format.interval(cell.ci95)),
    cell.replicates.length > 1 && el("small", `${cell.replicates.length} replicates`),
    cellMarks(cell),
  ];
}

function replicatesCard({ columns, rows }, index) {
  const { task, conditions, higher_is_better } = columns[index];
  const cells = rows.filter((row) => row.cells[index]).map((row) => ({ label: row.label, ...row.cells[index] }));
  if (!cells.some((cell) => cell.replicates.length > 1)) return null;
  cells.sort((a, b) => a.incomplete - b.incomplete || (higher_is_better ? b.mean - a.mean : a.mean - b.mean));
  const axis = scale([0, 1, ...cells.flatMap((cell) => [...cell.replicates, ...(cell.ci95 ?? [])])]);
  const tick = (value) => svg("line.replicate", { x1: percent(axis, value), x2: percent(axis, value), y1: 9, y2: 27 });
  const row = (cell) => {
    const bar = intervalBar(axis, { ...cell, score: cell.mean }, cell.incomplete && "unranked");
    bar.append(...cell.replicates.map(tick));
    return [
      el("div.row", cell.label, cellMarks(cell)),
      el("strong", format.score(cell.mean)),
      bar,
      format.interval(cell.ci95),
      el("span.muted", cell.replicates.map((value) => format.score(value)).join(", ")),
    ];
  };
  const whole = table(["Model", ">Mean", "", ">95% CI", "Each replicate"], cells.map(row), "with-bars");
  whole.querySelector("th:nth-child(3)").append(axisLabels(axis));
  return el(
    "section.card.stack.tight",
    { "aria-label": "Mean over replicates" },
    heading("Mean over replicates", el("span.muted.small", [task, conditions].filter(Boolean).join(" · "))),
    whole,
  );
}
