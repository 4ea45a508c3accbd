// Axes, and a score with its interval on one.

import { svg } from "../static/dom.js";
import * as format from "./format.js";

/** Round ticks that cover `values`. `at` gives a value's share of the axis. */
export function scale(values, roughTicks = 4) {
  const known = values.flat().filter(Number.isFinite);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const rough = (most - least || 1) / roughTicks;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(least / step + 1e-9);
  const last = Math.max(Math.ceil(most / step - 1e-9), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  return { ticks, at: (value) => (value / step - first) / (last - first) };
}

export const percent = (axis, value) => `${100 * axis.at(value)}%`;

export function axisLabels(axis) {
  const label = (tick) => svg("text", { x: percent(axis, tick), y: "70%" }, format.brief(tick));
  return svg("svg.axis", { "aria-hidden": true }, axis.ticks.map(label));
}

export function intervalBar(axis, { score, ci95, chance }, className) {
  const upright = (name, value) => svg(name, { x1: percent(axis, value), x2: percent(axis, value), y2: "100%" });
  return svg(
    "svg.interval",
    { class: className, "aria-hidden": true },
    axis.ticks.map((tick) => upright("line.grid", tick)),
    Number.isFinite(chance) && upright("line.chance", chance),
    ci95 && svg("line.span", { x1: percent(axis, ci95[0]), x2: percent(axis, ci95[1]), y1: "50%", y2: "50%" }),
    Number.isFinite(score) && svg("circle", { cx: percent(axis, score), cy: "50%", r: 4.5 }),
  );
}
