// Numbers in words, as the command line prints them.

const NONE = "–";

export function score(value, signed = false) {
  if (typeof value !== "number") return NONE;
  return ((signed && value >= 0 ? "+" : "") + value.toFixed(3)).replace("-", "−");
}

export const interval = (bounds, signed) => (bounds ? bounds.map((bound) => score(bound, signed)).join(" to ") : NONE);
export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const brief = (value) => String(Number(value.toPrecision(3))).replace("-", "−");
export const seconds = (value) => `${value.toFixed(2)} s`;
export const dollars = (value) => (value === null ? NONE : `$${value.toFixed(value > 0 && value < 0.01 ? 4 : 2)}`);
export const date = (time) =>
  new Date(time * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
