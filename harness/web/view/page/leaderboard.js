// Every task's runs, ranked, with the papers' figures under them.

import { el } from "../static/dom.js";
import * as format from "./format.js";
import { gridCards } from "./grid.js";
import { unknown } from "./lookup.js";
import { chartCard } from "./plots.js";
import { go, link } from "./route.js";
import { axisLabels, intervalBar, scale } from "./scale.js";
import { FAULTS, badge, breakable, chooser, heading, leftOut, marks } from "./widgets.js";

const PUBLISHED_SHOWN = 3;
const COLUMNS = ["Score", "", "95% CI", "Chance", "n", "Bad replies", "Failed", "Cost"];

export async function leaderboardScreen(overview, query) {
  const boards = new Map(overview.boards.map((board) => [board.name, board]));
  const members = new Set(overview.boards.flatMap((board) => board.own_members));
  const roots = overview.boards.filter((board) => !members.has(board.name));
  const chosen = boards.get(query.task);
  if (query.task && !chosen) return unknown(`No run here has ${query.task}. `, link("leaderboard"), "See all tasks");
  const below = (board) => board.members.map((name) => boards.get(name));
  // A group with no score of its own is shown by its members or, among all tasks, by its sweep.
  const scored = (board) =>
    board.cohorts.length || (!chosen && sweep(board)) ? [board] : below(board).flatMap(scored);
  const sweep = (board) => overview.charts.find((chart) => chart.section === "Sweeps" && chart.task === board.name);
  // A run of only a part of a group has no row on the group's board, so that part is shown too.
  const runsOn = (board) => board.cohorts.flatMap((cohort) => cohort.rows.map((row) => row.run));
  const withStrays = (board, seen) => {
    const known = [...seen, ...runsOn(board)];
    const isNew = !seen.length || runsOn(board).some((run) => !seen.includes(run));
    return [
      ...(isNew ? [board] : []),
      ...(known.length ? below(board) : []).flatMap((member) => withStrays(member, known)),
    ];
  };
  const shown = new Set(
    (chosen ? [chosen, ...below(chosen)] : roots).flatMap(scored).flatMap((board) => withStrays(board, [])),
  );
  const card = (board) =>
    board.cohorts.length
      ? boardCard(board, board === chosen)
      : chartCard(overview, sweep(board), heading(titleOf(board)));
  const titled = (chart) => chartCard(overview, chart, chart.title === chosen.name ? chart.section : chart.title);
  const charts = overview.charts.filter((chart) => chart.task === chosen?.name).map(titled);
  const cards = [...shown].map(card);
  if (charts.length) cards.splice(shown.has(chosen) ? 1 : 0, 0, el("div.columns.even", charts));
  const columns = [...shown].filter((board) => board.cohorts.length).map((board) => board.name);
  if (columns.length) cards.unshift(await gridCards(overview, columns, chosen?.name));

  const holds = (board) => board === chosen || below(board).some(holds);
  const branch = (board, depth) => [
    [board.name, depth],
    ...(holds(board) ? below(board) : []).flatMap((member) => branch(member, depth + 1)),
  ];
  const tree = [["", 0], ...roots.flatMap((board) => branch(board, 0))];
  const item = ([name, depth]) =>
    el(
      "a",
      {
        href: link("leaderboard", { task: name || undefined }),
        "aria-current": name === (chosen?.name ?? "") && "page",
        style: { "--depth": depth },
      },
      el("span", name ? breakable(name) : "All tasks"),
      boards.get(name)?.members.length > 0 && el("span.muted.small", boards.get(name).members.length),
    );
  const options = tree.map(([name, depth]) => [name, "\u2003".repeat(depth) + (name || "All tasks")]);
  return el(
    "div.with-side",
    el(
      "aside.tree",
      { "data-keep": "tree" },
      tree.map(item),
      chooser("Task", options, chosen?.name, (task) => go("leaderboard", { task })),
    ),
    el("div.stack", leftOut(overview), cards),
  );
}

const titleOf = (board) => el("a.plain", { href: link("leaderboard", { task: board.name }) }, board.name);

function boardCard(board, isChosen) {
  const { cohorts, published } = board;
  const rows = cohorts.flatMap((cohort) => cohort.rows);
  const extent = rows.flatMap((row) => [row.score, row.chance, ...(row.ci95 ?? [])]);
  const axis = scale([0, 1, ...extent, ...(published?.rows ?? []).map((row) => row.score)]);
  const titles = COLUMNS.map((title) => (title ? el("th.number", title) : el("th.bar", axisLabels(axis))));
  const metrics = new Set(
    cohorts.map((cohort) => cohort.metric + (cohort.higher_is_better ? "" : ", lower is better")),
  );
  const about = [
    [...metrics].join("; "),
    board.members.length > 0 && `mean of ${board.members.length}`,
    cohorts.length === 1 && cohorts[0].caption,
  ];
  return el(
    "section.card.stack.tight",
    { "aria-label": board.name },
    heading(titleOf(board), el("span.muted.small", about.filter(Boolean).join(" · "))),
    el(
      "table.board",
      el("thead", el("tr", el("th.rank", "#"), el("th.model", "Model"), titles)),
      cohorts.map((cohort) => cohortRows(board, cohort, axis)),
      published && publishedRows(board, axis, isChosen),
    ),
  );
}

const captionRow = (...content) => el("tr.caption", el("td", { colspan: COLUMNS.length + 2 }, content));

function cohortRows(board, cohort, axis) {
  const isApart = cohort !== board.cohorts[0];
  const caption =
    board.cohorts.length > 1 && (cohort.caption || (isApart && "without the settings that the others name"));
  return el(
    "tbody",
    caption && captionRow(isApart && el("strong", "Ranked apart: "), caption),
    cohort.rows.map((row) => runRow(board, row, axis)),
  );
}

function runRow(board, row, axis) {
  const samples = (show) => link("samples", { run: row.run, task: board.name, show });
  const fact = (label, content, isQuiet) =>
    el("td.number.fact", { "data-label": label, class: isQuiet && "quiet" }, content);
  const counted = (value, show, tone, title) =>
    value ? el("a.toned", { href: samples(show), class: tone, title }, format.count(value)) : "0";
  const kinds = FAULTS.filter((fault) => row[fault]);
  const bad = kinds.reduce((sum, fault) => sum + row[fault], 0);
  const badTitle = `${kinds.map((fault) => `${row[fault]} ${fault}`).join(", ")}, of ${format.plural(row.requests, "request")}`;
  return el(
    "tr",
    el("td.rank", row.rank ?? "–"),
    el("td.model", el("div.row", el("a.plain", { href: samples() }, row.label), marks(row, row.is_running))),
    el("td.number.score", format.score(row.score)),
    el("td.bar", intervalBar(axis, row, row.rank === null && "unranked")),
    fact("95% CI", format.interval(row.ci95)),
    fact("chance", format.score(row.chance)),
    fact("n", format.count(row.n)),
    fact("bad replies", counted(bad, kinds[0], "warn", badTitle), !bad),
    fact("failed", counted(row.errors, "failed", "bad"), !row.errors),
    fact("cost", format.dollars(row.cost), row.cost === null),
  );
}

function publishedRows({ name, published }, axis, isChosen) {
  const rows = isChosen ? published.rows : published.rows.slice(0, PUBLISHED_SHOWN);
  const more = published.rows.length - rows.length;
  const paperRow = (row) =>
    el(
      "tr",
      el("td.rank"),
      el("td.model", row.label),
      el("td.number.score", format.score(row.score)),
      el("td.bar", intervalBar(axis, row, "published")),
      el("td.filler", { colspan: COLUMNS.length - 2 }),
    );
  return el(
    "tbody.published",
    captionRow(
      badge("", "published"),
      !published.is_comparable && badge("warn", "not comparable"),
      `${published.source}. ${published.note} `,
      more > 0 && el("a", { href: link("leaderboard", { task: name }) }, `Show ${more} more`),
    ),
    rows.map(paperRow),
  );
}
