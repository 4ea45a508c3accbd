// The shell game: Start, watch, click an object, see the reveal.

import { el } from "/static/dom.js";
import { card, partsOf, picture, sideBySide } from "/page/layout.js";
import { question } from "/page/question.js";
import { register } from "/page/screens.js";
import { freePlay } from "./free_play.js";
import { places, reveal, verdict } from "./table.js";

// The buttons list the options, and word the answer.
const OPTIONS_AND_FORMAT = /(\n\([A-Z]\) .*)+\nOutput your final answer .*$/;

function shellGame(turn, send) {
  const onSeen = (stage) => turn.table && stage.append(...places(turn.table, turn.choices, send));
  const screen = question(turn, send, { onSeen, shorten: (text) => text.replace(OPTIONS_AND_FORMAT, "") });
  if (!partsOf(turn.messages, "video").length) onSeen([...screen.querySelectorAll(".stage")].at(-1));
  return screen;
}

function shellGameEnding(ending, next) {
  const stage = ending.table && el(".stage", picture(ending.picture, "The reveal"), reveal(ending));
  const words = card(null, verdict(ending), next);
  return stage ? sideBySide(stage, words) : el(".alone", words);
}

register("shell_game", { turn: shellGame, ending: shellGameEnding, freePlay });
