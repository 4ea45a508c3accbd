// A hidden-rule puzzle: build a sequence by clicks or keys, send it, and see its points.

import { el, fill, svg } from "/static/dom.js";
import { keyed } from "./input.js";
import { card, moveCard, partsOf, picture, prose, sideBySide, signed, textOf, toneOf } from "./layout.js";

const BOARD_PIXELS = 512;
const ARROWS = { up: "ArrowUp", down: "ArrowDown", left: "ArrowLeft", right: "ArrowRight" };
// These lines say how to write a reply, or tell the points, which the page does in its own way.
const REPLACED = /^(You may think|End your reply|ACTIONS:|When you need no more|Give attempt|Points:|Attempt \d+\. Points:).*\n?/gm;

export function puzzle(turn, send) {
  const spellings = Object.entries(turn.spellings);
  const sequence = [];
  let begun = ""; // Part of an action's name, such as one end of a link.
  const slots = el(".slots");
  const place = ({ name, x, y }) => svg("circle.place", { cx: x, cy: y, r: turn.radius, "data-place": name, onclick: () => spell(name) });
  const places = turn.places.filter(({ name }) => spellings.some(([spelling]) => spelling.startsWith(name))).map(place);
  const submit = keyed("button.primary.large", "Enter", { onclick: () => send(sequence) }, turn.is_test ? "Send the test" : "Try it");
  const undo = keyed("button.large.repeatable", "Backspace", { onclick: () => change(() => begun || sequence.pop()) }, "Undo");

  function change(how, stillBegun = "") {
    how();
    begun = stillBegun;
    const slot = (_, index) => el("span.slot", { class: index < sequence.length && "filled" }, sequence[index] ?? (index === sequence.length ? begun : ""));
    fill(slots, Array.from({ length: turn.max_actions }, slot));
    for (const place of places) place.classList.toggle("named", place.dataset.place === (begun || sequence.at(-1)));
    submit.disabled = !sequence.length;
    undo.disabled = !sequence.length && !begun;
  }

  /** Take a key, a place's name or a whole action. */
  function spell(more) {
    if (sequence.length === turn.max_actions) return;
    for (const text of [begun + more, more].map((each) => each.toUpperCase())) {
      const whole = spellings.find(([name]) => name.toUpperCase() === text);
      if (whole) return change(() => sequence.push(whole[1]));
      if (spellings.some(([name]) => name.toUpperCase().startsWith(text))) return change(() => null, text);
    }
  }

  const add = (action) => sequence.length < turn.max_actions && change(() => sequence.push(action));
  const buttons = turn.actions.map((action) => keyed("button", ARROWS[action], { "data-choice": action, onclick: () => add(action) }, action));
  const stop = !turn.is_test && el("button", { onclick: () => confirm("Give up your other attempts, and take the last test now?") && send([]) }, "Stop exploring");
  const title = turn.is_test ? "Test: score all you can" : `Attempt ${textOf(turn.messages.slice(-1)).match(/attempt (\d+ of \d+)\.$/)?.[1] ?? turn.attempts.length + 1}`;
  const controls = moveCard(title, "Saved", slots, el(".actions.repeatable.typed", { ontyped: ({ detail }) => detail.length === 1 && spell(detail) }, buttons), el(".row", submit, undo, stop));
  change(() => null);

  const urls = partsOf(turn.messages, "image").map((part) => part.url);
  const told = card("What a model is told", prose(textOf([...new Set([turn.messages[0], turn.messages.at(-1)])]).replace(REPLACED, "")));
  const earlier = turn.is_test && urls.length > 1 && el("figure", picture(urls[0]), el("figcaption", "The exploration board"));
  const attempts = turn.attempts.length > 0 && card("Attempts", el(".attempts", earlier, el("ol", turn.attempts.map(scored))));
  if (!urls.length) return sideBySide(told, controls, attempts);
  const overlay = svg("svg.overlay.repeatable", { viewBox: `0 0 ${BOARD_PIXELS} ${BOARD_PIXELS}` }, places);
  return sideBySide(el(".stage", picture(urls.at(-1)), overlay), controls, attempts, told);
}

function scored({ actions, points }) {
  const step = (action, index) => el("span.step", { class: toneOf(points[index]) }, action, el("b", signed(points[index])));
  return el("li", el(".steps", actions.map(step)), el("b.total", signed(points.reduce((sum, each) => sum + each, 0))));
}

export function puzzleEnding({ tests, best, rule }, next) {
  const row = (test) => el("tr", el("td", `After ${test.after_attempts}`), el("td", el("ul.plain", scored(test))), el("td.number", `${Math.round(100 * test.score)}%`));
  const head = el("tr", el("th", "Attempts"), el("th", `Your test (the best total is ${signed(best)})`), el("th.number", "Score"));
  return el(".alone.wide", card("The puzzle is over", el("table", el("thead", head), el("tbody", tests.map(row))), el("details", el("summary", "The rule"), prose(rule)), next));
}
