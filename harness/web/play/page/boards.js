// The board games' actions as a grid of buttons, which can lie on the picture of the board or stand alone.

import { el, fill } from "/static/dom.js";
import { keyed } from "./input.js";
import { actionsOf } from "./pads.js";

const CELL = /^[XO]\(\d,\d\)$/i;
const STEP = /^[a-h][1-8][a-h][1-8]$/;

/** The `grid`, and a `hint` on its use. Null for the choices of any other game. */
export function board(choices, choose) {
  const actions = actionsOf(choices, choose);
  const all = (pattern) => choices.every((label) => pattern.test(label));
  if (all(CELL)) return { grid: cells(actions), hint: "Click a free cell on the board." };
  if (all(STEP)) return { grid: squares(actions), hint: "Click a piece on the board, then the square that it goes to." };
  return null;
}

/** Tic-tac-toe, with the digits in reading order. */
function cells(actions) {
  const cell = (_, index) => {
    const action = actions.find(({ label }) => label.endsWith(`(${Math.floor(index / 3)},${index % 3})`));
    return action ? keyed("button", `${index + 1}`, action.attributes, action.label.slice(1)) : el("span");
  };
  return el(".cells", Array.from({ length: 9 }, cell));
}

/** Breakthrough: a piece, then where it goes. */
function squares(actions) {
  const grid = el(".squares");
  const names = [..."87654321"].flatMap((rank) => [..."abcdefgh"].map((file) => file + rank));
  function draw(from) {
    const square = (name) => {
      const move = actions.find(({ label }) => label === from + name);
      if (move) return el("button.primary", move.attributes, name);
      if (!actions.some(({ label }) => label.startsWith(name))) return el("span", name);
      return el("button", { "data-from": name, "aria-pressed": name === from, onclick: () => draw(name) }, name);
    };
    fill(grid, names.map(square)).querySelector("[aria-pressed=true]")?.focus({ preventScroll: true });
    return grid;
  }
  return draw(null);
}
