// Points and returns, as both pages show them.

export const signed = (number) => (number > 0 ? "+" : number < 0 ? "−" : "") + Number(Math.abs(number).toFixed(2));

export const toneOf = (number) => (number > 0 ? "good" : number < 0 ? "bad" : "");
