// Buttons for the games that have many actions. A board game's grid can lie on the picture of its board.

import { el, fill } from "/static/dom.js";
import { draftOf, keepDraft } from "/page/drafts.js";
import { keyed } from "/page/input.js";
import { actionsOf, choiceButtons } from "/page/choices.js";

const CELL = /^[XO]\(\d,\d\)$/i;
const STEP = /^[a-h][1-8][a-h][1-8]$/;
const HANABI = /^\((Play|Discard|Reveal player \+1 (?:color|rank)) (\w)\)$/;
// Each kind of action has a row of the keyboard, in which each value keeps its key.
const HANABI_ROWS = {
  Play: { title: "Play slot", values: "01234", keys: "01234" },
  Discard: { title: "Discard slot", values: "01234", keys: "QWERT" },
  "Reveal player +1 color": { title: "Hint a colour", values: "RYGWB", keys: "ASDFG" },
  "Reveal player +1 rank": { title: "Hint a rank", values: "12345", keys: "ZXCVB" },
};
// In full, since a colour's initial is the key of another action.
const HANABI_COLOURS = { R: "Red", Y: "Yellow", G: "Green", W: "White", B: "Blue" };

/** The `grid`, and a `hint` on its use. Null for the choices of any other game. */
export function board(turn, choose) {
  const { choices } = turn;
  const actions = actionsOf(choices, choose);
  const all = (pattern) => choices.length > 0 && choices.every((label) => pattern.test(label));
  if (all(CELL)) return { grid: cells(actions), hint: "Click a free cell on the board." };
  if (all(STEP)) return { grid: squares(turn, actions), hint: "Click a piece on the board, then the square that it goes to." };
  return null;
}

/** The buttons of a game that has no board. */
export function actionButtons(choices, choose, names) {
  const isHanabi = choices.every((label) => HANABI.test(label));
  return isHanabi ? hanabiRows(actionsOf(choices, choose)) : choiceButtons(choices, choose, names);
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
function squares(turn, actions) {
  const grid = el(".squares");
  const names = [..."87654321"].flatMap((rank) => [..."abcdefgh"].map((file) => file + rank));
  function draw(from) {
    keepDraft(turn, from);
    const square = (name) => {
      const move = actions.find(({ label }) => label === from + name);
      if (move) return el("button.primary", move.attributes, name);
      if (!actions.some(({ label }) => label.startsWith(name))) return el("span", name);
      return el("button", { "data-from": name, "aria-pressed": name === from, onclick: () => draw(name) }, name);
    };
    fill(grid, names.map(square)).querySelector("[aria-pressed=true]")?.focus({ preventScroll: true });
    return grid;
  }
  return draw(draftOf(turn, null));
}

function hanabiRows(actions) {
  return Object.entries(HANABI_ROWS).map(([kind, { title, values, keys }]) => {
    const own = actions.filter(({ label }) => label.match(HANABI)[1] === kind);
    const button = ({ label, attributes }) => {
      const value = label.match(HANABI)[2];
      const place = values.indexOf(value);
      const style = { "grid-column": place < 0 ? "auto" : place + 2 };
      return keyed("button", keys[place], { ...attributes, style }, HANABI_COLOURS[value] ?? value);
    };
    return own.length > 0 && el(".group", el("span.muted", title), own.map(button));
  });
}
