// Shows the screen that the address names, and keeps it up to date.

import { el, fill } from "../static/dom.js";
import { compareScreen } from "./compare.js";
import { leaderboardScreen } from "./leaderboard.js";
import { remember, unknown } from "./lookup.js";
import { plotsScreen } from "./plots.js";
import { ratingsScreen } from "./ratings.js";
import { current, link } from "./route.js";
import { runsScreen } from "./runs.js";
import { samplesScreen } from "./samples.js";
import { source } from "./source.js";
import { thresholdsScreen } from "./thresholds.js";
import { badge, leftOut, notice } from "./widgets.js";

/** Each has a title and a builder. One with a third entry has a tab only if that list of the overview isn't empty. */
const SCREENS = {
  leaderboard: ["Leaderboard", leaderboardScreen],
  plots: ["Plots", plotsScreen],
  ratings: ["Ratings", ratingsScreen, "tournaments"],
  thresholds: ["Thresholds", thresholdsScreen, "thresholds"],
  compare: ["Compare", compareScreen],
  samples: ["Samples", samplesScreen],
  runs: ["Runs", runsScreen],
};
const POLL_MS = 2000;

const main = document.querySelector("main");
let overview = null;
let screen = null;
let latest = 0;

function screenName() {
  const first = Object.keys(SCREENS).find((key) => overview[SCREENS[key][2] ?? "runs"].length);
  return current().name || first || "leaderboard";
}

function showTabs() {
  const tab = ([key, [title, , list]]) =>
    (!list || overview[list].length > 0) &&
    el("a", { href: link(key), "aria-current": key === screenName() && "page" }, title);
  fill(document.querySelector("nav"), Object.entries(SCREENS).map(tab));
}

async function show() {
  const turn = ++latest;
  const [name, { query }] = [screenName(), current()];
  screen = null;
  showTabs();
  main.setAttribute("aria-busy", true);
  const next = await build(name, query).catch((error) => notice("bad", error.message));
  if (turn !== latest) return;
  const footer = overview.statement && el("p.statement.muted.small", `This is a saved report. ${overview.statement}`);
  keepingState(() => fill(main, (screen = next), footer));
  main.removeAttribute("aria-busy");
  if (main.dataset.screen !== name) scrollTo(0, 0);
  main.dataset.screen = name;
}

async function build(name, query) {
  if (!Object.hasOwn(SCREENS, name)) return unknown(`There is no screen called ${name}. `, "#", "See the first screen");
  const [, builder, ownList] = SCREENS[name];
  if (overview.runs.length || ownList || query.run || query.a) return builder(overview, query);
  const advice = el(
    "p.card.empty",
    "No runs here yet. One will appear as soon as ",
    el("code", "harness run"),
    " starts it.",
  );
  return el("div.stack", leftOut(overview), advice);
}

/** Elements with the same `data-keep` stay scrolled, open and focused when the screen is built again. */
function keepingState(replace) {
  const kept = () => [...main.querySelectorAll("[data-keep]")];
  const before = new Map(
    kept().map((node) => [node.dataset.keep, [node.scrollTop, node.scrollLeft, node.open, node.matches(":focus")]]),
  );
  replace();
  for (const node of kept().filter((node) => before.has(node.dataset.keep))) {
    const [scrollTop, scrollLeft, open, isFocused] = before.get(node.dataset.keep);
    Object.assign(node, { scrollTop, scrollLeft, open });
    if (isFocused) node.focus({ preventScroll: true });
  }
}

const isChoosing = () => CSS.supports("selector(:open)") && main.querySelector("select:open");

async function update() {
  const status = document.querySelector("#status");
  try {
    const next = await source.overview();
    const running = next.runs.filter((run) => run.is_running).length;
    fill(status, running > 0 && badge("accent", `${running} running`));
    fill(document.querySelector("#folder"), next.folder);
    // Building the screen again would close a menu in the user's hand.
    if (JSON.stringify(next) === JSON.stringify(overview) || isChoosing()) return;
    remember((overview = next));
    // A screen with a `refresh` of its own keeps its playing video.
    if (!screen?.refresh || screen.isStale(overview)) return await show();
    showTabs();
    await screen.refresh(overview, keepingState);
  } catch (error) {
    fill(status, badge("bad", error.message));
  }
}

async function poll() {
  if (!document.hidden || !overview) await update();
  if (source.isLive) setTimeout(poll, POLL_MS);
}

addEventListener("hashchange", () => overview && show());
poll();
