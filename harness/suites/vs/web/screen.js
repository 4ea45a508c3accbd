// A position of a game: its pictures, its legal actions, and what a model is told.

import { el } from "/static/dom.js";
import { signed, toneOf } from "/static/points.js";
import { draftOf, keepDraft } from "/page/drafts.js";
import { card, moveCard, partsOf, picture, prose, sideBySide, textOf } from "/page/layout.js";
import { register } from "/page/screens.js";
import { actionButtons, board } from "./boards.js";
import { actionNames, brief, result } from "./wording.js";

const FRAME_MS = 220;
const BEATS_ON_THE_NEWEST = 5;
// From here on the text lists the actions and says how to write one, which the buttons do.
const REQUEST = /\n\n(Choose your next action|Predict the next action[^.]*)\..*$/s;
const PROBABILITY_FORMAT = /\n\n(Think step by step\.|Reply with nothing but) [^\n]*$/;

let isLooping = !matchMedia("(prefers-reduced-motion)").matches;

function game(turn, send) {
  const urls = partsOf(turn.messages, "image").map((part) => part.url);
  const text = textOf(turn.messages);
  const request = text.match(REQUEST)?.[1];
  const isPrediction = request?.startsWith("Predict");
  const { role, goal, progress } = brief(turn.game, text);
  const aim = isPrediction ? "Say what the other player will do next." : goal;
  const intro = el(".brief", role && el("b", role), aim && el("p", aim), progress && el("p.muted", progress));
  const ask = (...content) =>
    turn.is_waiting
      ? card("It is not your turn", intro)
      : moveCard(isPrediction ? "Your prediction" : "Your move", "Waiting", intro, content);
  const told = card("The rules, as a model gets them", prose(text.replace(REQUEST, "").replace(PROBABILITY_FORMAT, "")));
  const { grid, hint } = board(turn, send) ?? {};
  const advice = hint && el("p.muted", hint);
  if (grid && turn.has_our_pictures && urls.length === 1)
    return sideBySide(el(".stage", el(".board", picture(urls[0]), grid)), ask(advice), told);
  const names = actionNames(turn.game, text);
  const buttons = () => grid ?? actionButtons(turn.choices, send, names);
  const controls = ask(turn.asks_probability ? probability(turn, send, names) : buttons(), advice);
  if (!urls.length) return sideBySide(el(".monospaced", told), controls);
  return sideBySide(urls.length > 1 ? stacked(urls) : el(".stage", picture(urls[0])), controls, told);
}

/** A field for how often to bet, in place of the buttons. */
function probability(turn, send, { "<BET>": bet = "Bet", "<PASS>": pass = "Pass" }) {
  const submit = () => field.reportValidity() && send(`${field.valueAsNumber}%`);
  const field = el("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    required: true,
    value: draftOf(turn, ""),
    oninput: () => keepDraft(turn, field.value),
    onkeydown: (event) => event.key === "Enter" && !event.repeat && submit(),
  });
  const question = `How often do you ${bet.toLowerCase()} here, in percent? Otherwise you ${pass.toLowerCase()}.`;
  return [
    el("label.stack.tight", question, field),
    el("button.primary.large", { onclick: submit }, "Send", el("kbd", "Enter")),
  ];
}

/** A loop that starts and rests on the newest frame, above the frames side by side. A click on one holds it. */
function stacked(urls) {
  const newest = urls.length - 1;
  const large = picture(urls[newest]);
  const toggle = el("button", { onclick: () => hold(!isLooping, newest) });
  const ago = (count) => `${count} frame${count > 1 ? "s" : ""} ago`;
  const caption = (index) => el("figcaption", index === newest ? "Now" : ago(newest - index));
  const figures = urls.map((url, index) =>
    el("figure", { onclick: () => hold(false, index) }, picture(url), caption(index)),
  );
  const order = [...Array(BEATS_ON_THE_NEWEST).fill(newest), ...urls.keys()];

  function show(index) {
    large.src = urls[index];
    figures.forEach((figure, place) => figure.classList.toggle("current", place === index));
  }

  function hold(loops, index) {
    isLooping = loops;
    toggle.textContent = loops ? "Pause the loop" : "Play the loop";
    show(index);
  }

  function beat(count) {
    if (isLooping) show(order[count % order.length]);
    setTimeout(() => large.isConnected && beat(count + 1), FRAME_MS);
  }

  hold(isLooping, newest);
  beat(0);
  return el(".stack.tight.stacked", el(".stage", large), el(".strip", figures), el(".row", toggle));
}

function gameEnding(ending, next) {
  const { headline, figures } = result(ending);
  // Only the player's own figure is coloured: the other's gain is no good news.
  const figure = ([label, value], index) =>
    el("div", el("h3", label), el("p.verdict.toned", { class: index ? "" : toneOf(value) }, signed(value)));
  const words = card(null, el("h1", headline), el(".figures", figures.map(figure)), next);
  return sideBySide(el(".stage", picture(ending.picture, "How the game ended")), words);
}

register("game", { turn: game, ending: gameEnding });
