// A position of a game: its pictures, its legal actions, and what a model is told.

import { el } from "/static/dom.js";
import { signed, toneOf } from "/static/points.js";
import { card, moveCard, partsOf, picture, prose, sideBySide, textOf } from "/page/layout.js";
import { register } from "/page/screens.js";
import { actionButtons, board } from "./boards.js";

const FRAME_MS = 220;
const BEATS_ON_THE_NEWEST = 5;
// From here on the text lists the actions and says how to write one, which the buttons do.
const REQUEST = /\n\n(Choose your next action|Predict the next action[^.]*)\..*$/s;

let isLooping = !matchMedia("(prefers-reduced-motion)").matches;

function game(turn, send) {
  const urls = partsOf(turn.messages, "image").map((part) => part.url);
  const text = textOf(turn.messages);
  const ask = (...content) =>
    turn.is_waiting ? card("It is not your turn") : moveCard(text.match(REQUEST)?.[1] ?? "Your move", "Waiting", content);
  const told = card("What a model is told", prose(text.replace(REQUEST, "")));
  const { grid, hint } = board(turn.choices, send) ?? {};
  const advice = hint && el("p.muted", hint);
  if (grid && turn.has_our_pictures && urls.length === 1)
    return sideBySide(el(".stage", el(".board", picture(urls[0]), grid)), ask(advice), told);
  const controls = ask(grid ?? actionButtons(turn.choices, send), advice);
  if (!urls.length) return el(".monospaced", sideBySide(told, controls));
  return sideBySide(urls.length > 1 ? stacked(urls) : el(".stage", picture(urls[0])), controls, told);
}

/** A loop that starts and rests on the newest frame, above the frames side by side. A click on one holds it. */
function stacked(urls) {
  const newest = urls.length - 1;
  const large = picture(urls[newest]);
  const toggle = el("button", { onclick: () => hold(!isLooping, newest) });
  const caption = (index) => el("figcaption", index === newest ? "Now" : `${newest - index} before`);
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

function gameEnding({ picture: url, own, other }, next) {
  const figure = (label, value) =>
    el("div", el("h3", label), el("p.verdict.toned", { class: toneOf(value) }, signed(value)));
  const returns = el(".figures", figure("Your return", own), figure("The other seat", other));
  return sideBySide(el(".stage", picture(url, "How the game ended")), card("The game is over", returns, next));
}

register("game", { turn: game, ending: gameEnding });
