// Buttons for a list of choices, laid out to suit them. Each calls `choose` with its place in the list.

import { el } from "/static/dom.js";
import { keyed } from "./input.js";

const DIRECTIONS = {
  UP: "up",
  FORWARD: "up",
  DOWN: "down",
  BACKWARD: "down",
  LEFT: "left",
  TURN_LEFT: "left",
  RIGHT: "right",
  TURN_RIGHT: "right",
  STAY: "stay",
};
const KEYS = { up: "ArrowUp", left: "ArrowLeft", stay: " ", right: "ArrowRight", down: "ArrowDown" };

/** Actions such as <UP> and <BET> get arrow keys and digits, and other choices letters. `names` renames actions. */
export function choiceButtons(choices, choose, names = {}) {
  const actions = actionsOf(choices, choose);
  if (actions.every((action) => action.word)) return words(actions, names);
  const letter = (index) => (index < 26 ? String.fromCharCode(65 + index) : null);
  return el(
    ".options",
    actions.map(({ label, attributes }, index) => keyed("button", letter(index), attributes, el("span.text", label))),
  );
}

/** Whether a turn is one of many small steps, which a player makes faster than the server can ask for them. */
export const isSteering = (turn) =>
  !turn.is_single_turn && actionsOf(turn.choices ?? []).some(({ word }) => word in DIRECTIONS);

/** Each choice, with the attributes of a button that makes it. */
export function actionsOf(choices, choose) {
  return choices.map((label, index) => ({
    label,
    word: label.match(/^<(.+)>$/)?.[1].toUpperCase(),
    attributes: {
      "data-choice": label,
      title: label,
      onclick: (event) => press(event.currentTarget, () => choose(index)),
    },
  }));
}

function press(button, choose) {
  button.closest("fieldset, section").querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
  button.setAttribute("aria-pressed", true);
  choose();
}

/** Directions on a cross with the arrow keys, and the rest in a row with the digits. */
function words(actions, names) {
  const name = ({ label, word }) => names[label] ?? word[0] + word.slice(1).toLowerCase().replaceAll("_", " ");
  const moves = actions.filter(({ word }) => word in DIRECTIONS);
  const others = actions.filter((action) => !moves.includes(action));
  const move = (action) => {
    const side = DIRECTIONS[action.word];
    return keyed("button", KEYS[side], { ...action.attributes, style: { "grid-area": side } }, name(action));
  };
  const other = (action, index) =>
    keyed("button.large", index < 9 ? `${index + 1}` : null, action.attributes, name(action));
  return [moves.length > 0 && el(".cross", moves.map(move)), others.length > 0 && el(".words", others.map(other))];
}
