// Points and returns, as both pages show them.

export function signed(number) {
  const rounded = Number(number.toFixed(2));
  return (rounded > 0 ? "+" : rounded < 0 ? "−" : "") + Math.abs(rounded);
}

export const toneOf = (number) => (number > 0 ? "good" : number < 0 ? "bad" : "");
