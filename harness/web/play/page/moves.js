// Getting moves to the server. A move is kept, over a reload too, and sent again until the server takes or refuses it.

import { call, complain, pause } from "./server.js";

const RETRY_MS = 500;
const TIMEOUT_MS = 10000;
const MOST_QUEUED = 10;
const STALE = 409;
const FIRST_GATEWAY_ERROR = 502;
const UNSAVED = "Your last move is not saved yet. This page sends it again as soon as the server answers.";
const STORED = `unsent ${location.pathname}`;

export class Moves {
  #unsent = JSON.parse(sessionStorage.getItem(STORED));
  #queued = [];
  #episode = null;
  #turn = null;
  #taken = null;
  #isSending = false;
  #hasFailed = false;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** What to tell the player while a move can't be delivered, or null. */
  get warning() {
    return this.#unsent && this.#hasFailed ? UNSAVED : null;
  }

  isMade(turn) {
    return [this.#unsent?.turn, this.#taken].includes(turn.id);
  }

  get queuedCount() {
    return this.#queued.length;
  }

  /** Make a move or, if this turn has one already and `mayQueue`, keep it for a next turn of the episode. */
  make(turn, move, mayQueue = false) {
    if (this.isMade(turn)) {
      if (mayQueue && this.#queued.length < MOST_QUEUED) this.#queued.push(turn.choices[move]);
      return this.#onChange();
    }
    this.#keep({ turn: turn.id, move });
    this.#deliver();
    this.#onChange();
  }

  /** Take note of a new state. Another turn, or a wait for others, means that the kept move has arrived. */
  follow({ turn, status, finished, waiting }) {
    if (status !== "playing" || finished !== this.#episode) this.#queued = [];
    this.#episode = finished;
    // A run that starts over asks a turn again, after a moment without one.
    if (turn && turn.id !== this.#turn?.id) this.#taken = null;
    this.#turn = turn;
    if (status === "finished" || (waiting && this.#hasFailed) || (turn && turn.id !== this.#unsent?.turn)) this.#keep(null);
    if (turn && !this.isMade(turn) && this.#queued.length) {
      const move = turn.choices.indexOf(this.#queued.shift());
      if (move < 0) this.#queued = [];
      else this.#keep({ turn: turn.id, move });
    }
    this.#deliver();
  }

  #keep(unsent) {
    this.#unsent = unsent;
    this.#hasFailed = false;
    sessionStorage.setItem(STORED, JSON.stringify(unsent));
  }

  async #deliver() {
    if (this.#isSending) return;
    this.#isSending = true;
    // A server that has just restarted refuses a turn until it has asked it again.
    while (this.#unsent && this.#unsent.turn === this.#turn?.id) {
      const sent = this.#unsent;
      const error = await call(`turns/${sent.turn}/move`, { move: sent.move }, TIMEOUT_MS).catch((error) => error);
      if (sent !== this.#unsent) continue;
      const isLost = error && (!error.status || error.status >= FIRST_GATEWAY_ERROR);
      const isOpen = isLost || error?.status === STALE;
      if (isOpen) this.#hasFailed = isLost;
      else this.#keep(null);
      if (!error) this.#taken = sent.turn;
      else if (!isOpen) complain(error.message);
      this.#onChange();
      if (isOpen) await pause(RETRY_MS);
    }
    this.#isSending = false;
  }
}
