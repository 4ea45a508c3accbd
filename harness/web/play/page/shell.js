// The shell game: Start, watch, click an object, see the reveal.

import { el } from "/static/dom.js";
import { card, partsOf, picture, sideBySide } from "./layout.js";
import { question } from "./question.js";
import { places, reveal } from "./table.js";

// The buttons list the options, and word the answer.
const OPTIONS_AND_FORMAT = /\n\(A\) .*\nOutput your final answer [^\n]*$/s;

export function shellGame(turn, send) {
  const onSeen = (stage) => turn.table && stage.append(...places(turn.table, turn.choices, send));
  const screen = question(turn, send, { onSeen, shorten: (text) => text.replace(OPTIONS_AND_FORMAT, "") });
  if (!partsOf(turn.messages, "video").length) onSeen([...screen.querySelectorAll(".stage")].at(-1));
  return screen;
}

export function shellGameEnding(ending, next) {
  const stage = ending.table && el(".stage", picture(ending.picture, "The reveal"), reveal(ending));
  const words = card(null, verdict(ending), next);
  return stage ? sideBySide(stage, words) : el(".alone", words);
}

export function verdict({ choices, chosen, accepted }) {
  const isRight = accepted.includes(chosen);
  return el(
    ".stack.tight",
    el(`p.verdict.toned.${isRight ? "good" : "bad"}`, isRight ? "Correct" : "Not this time"),
    el(
      "p",
      "You chose ",
      el("b", choices[chosen]),
      ".",
      !isRight && [" The answer is ", el("b", choices[accepted[0]]), "."],
    ),
  );
}
