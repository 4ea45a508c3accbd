// A hidden-rule puzzle: its board, the attempts so far with their points, and how the tests went.

import { el } from "/static/dom.js";
import { signed, toneOf } from "/static/points.js";
import { card, moveCard, partsOf, picture, prose, sideBySide, textOf } from "/page/layout.js";
import { register } from "/page/screens.js";
import { builder } from "./sequence.js";

// These lines say how to write a reply, or tell the points, which the page does in its own way.
const REPLACED =
  /^(You may think|End your reply|ACTIONS:|When you need no more|Give attempt|Points:|Attempt \d+\. Points:).*\n?/gm;
const ATTEMPT_AIM = "A hidden rule gives each action points. Try actions to find the rule. Only the tests are scored.";
const TEST_AIM = "This is a new board with the same rule. Its points are shown when the puzzle is over.";

function puzzle(turn, send) {
  const { slots, overlay, actions, submit, undo } = builder(turn, send);
  const giveUp = () => confirm("Give up your other attempts, and take the last test now?") && send([]);
  const stop = !turn.is_test && el("button", { onclick: giveUp }, "Stop exploring");
  const aim = el("p", turn.is_test ? TEST_AIM : ATTEMPT_AIM, ` Choose up to ${turn.max_actions} actions.`);
  const controls = moveCard(title(turn), "Sending", aim, slots, actions, el(".row", submit, undo, stop));

  const firstAndLast = [...new Set([turn.messages[0], turn.messages.at(-1)])];
  const told = card("What a model is told", prose(textOf(firstAndLast).replace(REPLACED, "")));
  const boards = partsOf(turn.messages, "image").map((part) => part.url);
  const earlier = boards.length > 1 && el("figure", picture(boards[0]), el("figcaption", "The exploration board"));
  const list = el(".attempts", earlier, el("ol", turn.attempts.map(scored)));
  const attempts = turn.attempts.length > 0 && card("Attempts", list);
  if (!boards.length) return sideBySide(told, controls, attempts);
  return sideBySide(el(".stage", picture(boards.at(-1)), overlay), controls, attempts, told);
}

function title(turn) {
  if (turn.is_test) return "Test: score all you can";
  const count = textOf(turn.messages.slice(-1)).match(/attempt (\d+ of \d+)\.$/)?.[1];
  return `Attempt ${count ?? turn.attempts.length + 1}`;
}

function scored({ actions, points }) {
  const step = (action, index) =>
    el("span.step", { class: toneOf(points[index]) }, action, el("b", signed(points[index])));
  return el("li", el(".steps", actions.map(step)), el("b.total", signed(points.reduce((sum, more) => sum + more, 0))));
}

function puzzleEnding({ tests, best, rule }, next) {
  const row = (test) =>
    el(
      "tr",
      el("td", `After ${test.after_attempts}`),
      el("td", el("ul.plain", scored(test))),
      el("td.number", `${Math.round(100 * test.score)}%`),
    );
  const head = el(
    "tr",
    el("th", "Attempts"),
    el("th", `Your test (the best total is ${signed(best)})`),
    el("th.number", "Score"),
  );
  return el(
    ".alone.wide",
    card(
      "The puzzle is over",
      el("table", el("thead", head), el("tbody", tests.map(row))),
      el("details", el("summary", "The rule"), prose(rule)),
      next,
    ),
  );
}

register("puzzle", { turn: puzzle, ending: puzzleEnding });
