// A tournament: each player's rating, and who beat whom in each game.

import { el } from "../static/dom.js";
import * as format from "./format.js";
import { toSamples, unknown } from "./lookup.js";
import { go, link } from "./route.js";
import { axisLabels, intervalBar, scale } from "./scale.js";
import { badge, chooser, heading, leftOut, table } from "./widgets.js";

const ABOUT =
  "A match is played from both seats. Scripted players have fixed ratings, with random play at 0. " +
  "A lead of 400 means odds of 10 to 1.";

export function ratingsScreen(overview, query) {
  const { tournaments } = overview;
  if (!tournaments.length) return el("p.card.empty", "No ", el("code", "harness tournament"), " has ended here yet.");
  const chosen = query.tournament ? tournaments.find(({ id }) => id === query.tournament) : tournaments[0];
  if (!chosen) return unknown(`This folder has no tournament ${query.tournament}. `, link("ratings"), "See the newest");
  const option = ({ id, date, tasks, players }) => {
    const models = players.filter((player) => !player.is_fixed).map((player) => player.label);
    return [id, [format.date(date), models.join(", "), format.plural(tasks.length, "game")].join(" · ")];
  };
  return el(
    "div.stack",
    leftOut(overview),
    tournaments.length > 1 &&
      chooser("Tournament", tournaments.map(option), chosen.id, (tournament) => go("ratings", { tournament })),
    ratingsCard(chosen),
    el(
      "div.columns",
      chosen.tasks.map((task, game) => matrixCard(overview, task, game, chosen.players)),
    ),
  );
}

const points = (value) => (value === null ? "?" : format.whole(value));
const range = (player, { low, high }) => (player.is_fixed ? "fixed" : `${points(low)} to ${points(high)}`);

function ratingsCard({ players, tasks, matches, incomplete, spent, date, notes }) {
  const axis = scale([0, ...players.flatMap(({ overall }) => Object.values(overall ?? {}))]);
  const games = tasks.length > 1 ? tasks : [];
  const row = (player, place) => {
    const { overall } = player;
    // An end without a limit runs to the edge.
    const ci95 = overall && [overall.low ?? axis.ticks[0], overall.high ?? axis.ticks.at(-1)];
    const inGame = (own) => (own ? [points(own.rating), el("span.muted", ` (${range(player, own)})`)] : "–");
    return [
      el("span", { class: player.is_fixed && "muted" }, `${place + 1}. ${player.label}`),
      el("strong", overall ? points(overall.rating) : "–"),
      intervalBar(axis, { score: overall?.rating, ci95: !player.is_fixed && ci95 }, player.is_fixed && "unranked"),
      overall ? range(player, overall) : "–",
      ...games.map((_, game) => inGame(player.ratings[game])),
    ];
  };
  const columns = ["Player", ">Rating", "", ">95% CI", ...games.map((task) => `>${task}`)];
  const whole = table(columns, players.map(row), "with-bars");
  whole.querySelector("th:nth-child(3)").append(axisLabels(axis));
  const facts = [`${format.count(matches)} matches a pair`, format.date(date), spent !== null && format.dollars(spent)];
  return el(
    "section.card.stack.tight",
    { "aria-label": "Ratings" },
    heading(
      "Ratings",
      incomplete && badge("bad", "incomplete"),
      el("span.muted.small", facts.filter(Boolean).join(" · ")),
    ),
    whole,
    [ABOUT, ...notes].map((note) => el("p.muted.small", note)),
  );
}

function matrixCard(overview, task, game, players) {
  const cell = (tally, run) => {
    if (!tally) return "";
    const [wins, , losses] = tally;
    const shown = el("span.toned", { class: wins > losses ? "good" : wins < losses && "bad" }, tally.join("–"));
    return toSamples(overview, run, shown) ?? shown;
  };
  const row = ({ label, tallies, runs }, place) => [
    `${place + 1}. ${label}`,
    ...tallies[game].map((tally, other) => cell(tally, runs[game][other])),
  ];
  const matrix = table(["Player", ...players.map((_, place) => `>vs ${place + 1}`)], players.map(row), "matrix");
  const about = "Wins–draws–losses of the row's player." + (matrix.querySelector("a") ? " Click one to see its games." : "");
  return el(
    "section.card.stack.tight",
    { "aria-label": task },
    heading(task, el("span.muted.small", about)),
    matrix,
  );
}
