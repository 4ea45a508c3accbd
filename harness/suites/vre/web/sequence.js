// Building a sequence of a puzzle's actions, by buttons, by clicks on the board or by keys.

import { el, fill, svg } from "/static/dom.js";
import { draftOf, keepDraft } from "/page/drafts.js";
import { keyed } from "/page/input.js";

const BOARD_PIXELS = 512;
const ARROWS = { up: "ArrowUp", down: "ArrowDown", left: "ArrowLeft", right: "ArrowRight" };

/** The elements that build one, of which `overlay` goes on the board and `submit` calls `send`. */
export function builder(turn, send) {
  const spellings = Object.entries(turn.spellings).map(([name, action]) => [name.toUpperCase(), action]);
  // `begun` is part of an action's name, such as one end of a link.
  let { sequence, begun } = draftOf(turn, { sequence: [], begun: "" });

  const slots = el(".slots");
  const places = clickable(turn, spell);
  const overlay = svg("svg.overlay.repeatable", { viewBox: `0 0 ${BOARD_PIXELS} ${BOARD_PIXELS}` }, places);
  const button = (name) => keyed("button", ARROWS[name], { "data-choice": name, onclick: () => add(name) }, name);
  const ontyped = ({ detail: key }) => key.length === 1 && spell(key);
  const actions = el(".actions.repeatable.typed", { ontyped }, turn.actions.map(button));
  const label = turn.is_test ? "Send the test" : "Try it";
  const submit = keyed("button.primary.large", "Enter", { onclick: () => send(sequence) }, label);
  const undo = keyed("button.large.repeatable", "Backspace", { onclick: takeBack }, "Undo");

  function add(action) {
    if (sequence.length < turn.max_actions) sequence.push(action);
    begun = "";
    draw();
  }

  function takeBack() {
    if (!begun) sequence.pop();
    begun = "";
    draw();
  }

  /** Take a key or a place's name, as more of the action that is begun, or else as the start of another. */
  function spell(more) {
    if (sequence.length === turn.max_actions) return;
    for (const text of [begun + more.toUpperCase(), more.toUpperCase()]) {
      const whole = spellings.find(([name]) => name === text);
      if (whole) return add(whole[1]);
      if (spellings.some(([name]) => name.startsWith(text))) {
        begun = text;
        return draw();
      }
    }
  }

  function draw() {
    keepDraft(turn, { sequence, begun });
    const words = [...sequence, begun];
    const slot = (_, index) => el("span.slot", { class: index < sequence.length && "filled" }, words[index]);
    fill(slots, Array.from({ length: turn.max_actions }, slot));
    for (const place of places) place.classList.toggle("named", place.dataset.place === (begun || sequence.at(-1)));
    submit.disabled = !sequence.length;
    undo.disabled = !sequence.length && !begun;
  }

  draw();
  return { slots, overlay, actions, submit, undo };
}

/** The places that actions name. Those of a single row, which may be tall tanks, take their whole column. */
function clickable({ places, radius, spellings }, spell) {
  const isRow = places.every(({ y }) => y === places[0].y);
  const height = isRow ? 0.8 * BOARD_PIXELS : 2 * radius;
  const shape = { width: 2 * radius, height, rx: isRow ? 12 : radius };
  const place = ({ name, x, y }) =>
    svg("rect.place", { ...shape, x: x - radius, y: y - height / 2, "data-place": name, onclick: () => spell(name) });
  return places.filter(({ name }) => Object.keys(spellings).some((text) => text.startsWith(name))).map(place);
}
