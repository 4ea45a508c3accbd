// Follows the state of this seat, and shows the screen that it calls for.

import { el, fill } from "/static/dom.js";
import { isSteering } from "./choices.js";
import { awaiting, closing, ending, partnerOffer, unknown, waiting } from "./endings.js";
import { listen } from "./input.js";
import { partsOf } from "./layout.js";
import { Moves } from "./moves.js";
import "./question.js";
import { screens } from "./screens.js";
import { call, complain, follow } from "./server.js";

const find = (id) => document.getElementById(id);

let state = null;
let shown = null;
let lastTurn = null;
let freePanel = null;

const moves = new Moves(drawMove);

function update(next = state) {
  state = next;
  moves.follow(state);
  const isOver = ["finished", "stopped"].includes(state.status);
  const isFree = state.has_free_play && !isOver && (location.hash === "#free" || !state.total);
  const unread = state.ending?.id !== sessionStorage.getItem("read") && state.ending;
  drawHeader(isFree, isOver, unread);
  if (isFree) show("free", () => (freePanel ??= freePlay(state.free_play_kind)));
  else if (unread) show(unread.id, () => ending(unread, () => markRead(unread)));
  else if (state.turn) show(state.turn.id, () => turnScreen(state.turn));
  else if (isOver) show(state.status, () => closing(state));
  else if (state.waiting?.view && !isSteeringOn(state.waiting.view))
    show(state.waiting.id, () => turnScreen({ ...state.waiting.view, id: state.waiting.id, is_waiting: true }));
  // The last turn stays up until there is something new.
  else if (!find("turn") || state.status === "restarting") show(state.status, () => waiting(state.status));
  drawMove();
}

/** A player who steers keeps the controls while the picture is the same, and may queue the next moves. */
function isSteeringOn(view) {
  const pictures = ({ messages }) => JSON.stringify(partsOf(messages, "image"));
  return find("turn")?.classList.contains("steering") && pictures(view) === pictures(lastTurn);
}

/** Lock the turn once its move is made, and say so if that move isn't saved. */
function drawMove() {
  Object.assign(find("unsaved"), { textContent: moves.warning, hidden: !moves.warning });
  const frame = find("turn");
  if (!frame) return;
  const isMade = frame.classList.toggle("made", !state.turn || moves.isMade(state.turn));
  frame.disabled = isMade && !frame.classList.contains("steering");
  frame.querySelector(".sent")?.setAttribute("data-queued", moves.queuedCount);
}

function show(name, make) {
  if (name === shown) return;
  shown = name;
  complain(null);
  fill(find("screen"), make());
  find("screen").querySelector("#turn :is(textarea, input)")?.focus({ preventScroll: true });
}

const freePlay = (kind) => screens.get(kind)?.freePlay?.() ?? unknown(kind);

function markRead({ id }) {
  sessionStorage.setItem("read", id);
  update();
  scrollTo(0, 0);
}

function turnScreen(turn) {
  lastTurn = turn;
  const frame = el("fieldset", { id: "turn", class: isSteering(turn) && "steering", "data-turn": turn.id });
  const send = (move) => frame.disabled || moves.make(turn, move, isSteering(turn));
  return fill(frame, screens.get(turn.kind)?.turn(turn, send) ?? unknown(turn.kind));
}

function drawHeader(isFree, isOver, unread) {
  const link = (href, isCurrent, text) => el("a", { href, "aria-current": isCurrent && "page" }, text);
  const hasPages = state.has_free_play && state.total > 0 && !isOver;
  fill(find("pages"), hasPages && [link("#tasks", !isFree, "Tasks"), link("#free", isFree, "Free play")]);
  fill(
    find("who"),
    el("span.badge.accent", state.title),
    state.total > 0 && !isOver && el("button", { onclick: stop }, "Stop"),
  );
  const waits = !isFree && !unread && state.waiting;
  const takePartner = () => call("partner", {}).catch((error) => complain(error.message));
  fill(find("partner"), waits?.partner && partnerOffer(waits.partner, takePartner));
  find("progress").hidden = isFree || (isOver && !unread);
  fill(
    find("progress"),
    el("h1", unread ? unread.task : state.task),
    waits && awaiting(waits),
    el(
      ".row",
      el("span.muted", `${state.finished} of ${state.total} done`),
      el("progress", { max: state.total, value: state.finished }),
    ),
  );
}

function stop() {
  const question = "Stop the run for everyone in it? Every move is kept, and the run can go on later.";
  if (confirm(question)) call("stop", {}).catch((error) => complain(error.message));
}

listen();
addEventListener("hashchange", () => state && update());
follow(update);
