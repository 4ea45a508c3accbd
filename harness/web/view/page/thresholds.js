// Threshold searches: the level at which each model's score falls halfway to chance.

import { el, svg } from "../static/dom.js";
import { coloured, marker, responsive } from "./chart.js";
import * as format from "./format.js";
import { toSamples } from "./lookup.js";
import { badge, heading, leftOut } from "./widgets.js";

const LABEL_WIDTH = 36;
const SERIES = { colour: "var(--series-0)", shape: 0 };

export function thresholdsScreen(overview) {
  const { thresholds } = overview;
  if (!thresholds.length) return el("p.card.empty", "No ", el("code", "harness threshold"), " has ended here yet.");
  const question = ({ task, key }) => `${task}, by ${key}`;
  const card = (search) => searchCard(overview, search);
  const section = (title) =>
    el(
      "section.stack.tight",
      el("h2", title),
      el("div.columns.even", thresholds.filter((search) => question(search) === title).map(card)),
    );
  return el("div.stack", leftOut(overview), [...new Set(thresholds.map(question))].map(section));
}

function searchCard(overview, search) {
  const { label, settings, date, incomplete, finding, levels, runs } = search;
  const links = levels.map(({ level }, place) => toSamples(overview, runs[place], level)).filter(Boolean);
  const episodes = levels.reduce((sum, level) => sum + (level.summary?.n ?? 0), 0);
  const facts = [settings, format.plural(episodes, "episode"), format.date(date)].filter(Boolean).join(" · ");
  const marks = new Set(levels.flatMap(warnings));
  const key = (sign, text) => el("span", svg("svg", { width: 14, height: 14 }, coloured(SERIES, sign)), text);
  const stroke = (name) => svg(name, { x2: 14, y1: 7, y2: 7 });
  return el(
    "figure.card.stack.tight.search",
    heading(label, incomplete && badge("bad", "incomplete"), el("span.muted.small", facts)),
    el("p", finding),
    responsive((width) => chart(search, width)),
    el(
      "div.legend",
      key(marker(SERIES, {}, 7, 7), "score, with its 95% interval"),
      marks.size > 0 && key(marker(SERIES, { marks: true }, 7, 7), [...marks].join("; ")),
      key(stroke("line.chance"), "chance"),
      search.has_curve && [
        key(stroke("line.curve"), "fit"),
        key(stroke("line.halfway"), "halfway"),
        key(svg("rect.range", { width: 14, height: 14 }), "threshold's 95% interval"),
      ],
    ),
    links.length > 0 && el("p.row.small", el("span.muted", `Samples, by ${search.key}:`), links),
  );
}

const warnings = ({ summary }) =>
  summary ? [...(summary.incomplete ? ["incomplete"] : []), ...(summary.marks ?? [])] : [];

/** The levels are evenly spaced, with the easiest first. */
function chart({ levels, key, metric, has_curve, threshold, easier_end, harder_end }, width) {
  const [left, top, bottom, height] = [52, 10, 202, 246];
  const slot = (width - left) / levels.length;
  const x = (place) => left + slot * (place + 0.5);
  const y = (value) => bottom - value * (bottom - top);
  const across = (value, otherwise) => (value === null ? otherwise : x(placeOf(value, levels)));
  const line = (name, read) =>
    svg(name, { points: levels.map((level, place) => `${x(place)},${y(read(level))}`).join(" ") });
  const point = (record, place) => {
    const { score, ci95, n } = record.summary ?? {};
    const tip = () => `${key} ${record.level}: ${format.score(score)} (${format.interval(ci95)}), n = ${n}`;
    return (
      Number.isFinite(score) && [
        ci95 && svg("line.whisker", { x1: x(place), x2: x(place), y1: y(ci95[0]), y2: y(ci95[1]) }),
        marker(SERIES, { marks: warnings(record).length }, x(place), y(score), tip()),
      ]
    );
  };
  const [from, to] = [across(easier_end, left), across(harder_end, width)];
  const every = Math.ceil(LABEL_WIDTH / slot);
  return svg(
    "svg",
    { width, height, role: "img", "aria-label": `${metric} by ${key}` },
    has_curve && svg("rect.range", { x: from, y: top, width: Math.max(to - from, 0), height: bottom - top }),
    [0, 0.25, 0.5, 0.75, 1].map((tick) => [
      svg("line.grid", { x1: left, x2: width, y1: y(tick), y2: y(tick) }),
      svg("text.end", { x: left - 8, y: y(tick) + 4 }, tick),
    ]),
    levels.map(({ level }, place) => place % every === 0 && svg("text", { x: x(place), y: bottom + 20 }, level)),
    svg("text", { x: (left + width) / 2, y: height - 4 }, `${key}, from easy to hard`),
    svg("text", { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)` }, metric),
    line("polyline.chance", (level) => level.chance),
    has_curve && line("polyline.halfway", (level) => (1 + level.chance) / 2),
    threshold !== null && svg("line.threshold", { x1: across(threshold), x2: across(threshold), y1: top, y2: bottom }),
    coloured(SERIES, has_curve && line("polyline.curve", (level) => level.fitted), levels.map(point)),
  );
}

/** A value's position among the levels, which rise or fall. It is fractional between two of them. */
function placeOf(value, levels) {
  const direction = Math.sign(levels[1].level - levels[0].level);
  const passed = levels.slice(1, -1).filter(({ level }) => direction * (value - level) > 0).length;
  return passed + (value - levels[passed].level) / (levels[passed + 1].level - levels[passed].level);
}
