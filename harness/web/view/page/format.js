// Numbers in words, as the command line prints them.

const NONE = "–";

export function score(value, signed = false) {
  if (typeof value !== "number") return NONE;
  const rounded = Number(value.toFixed(3)); // So that nothing reads −0.000.
  return (rounded < 0 ? "−" : signed ? "+" : "") + Math.abs(rounded).toFixed(3);
}

export const interval = (bounds, signed) => (bounds ? bounds.map((bound) => score(bound, signed)).join(" to ") : NONE);
export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const brief = (value) => String(Number(value.toPrecision(3))).replace("-", "−");
export const whole = (value) => String(Math.round(value)).replace("-", "−");
export const time = (value) => String(Number(value.toFixed(2)));
export const seconds = (value) => `${value.toFixed(2)} s`;
export const dollars = (value) => (value === null ? NONE : `$${value.toFixed(value > 0 && value < 0.01 ? 4 : 2)}`);
export const date = (when) =>
  new Date(when * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
