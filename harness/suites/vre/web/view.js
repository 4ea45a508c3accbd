// The steps of a hidden-rule puzzle: attempts on one board, and tests on another.

import { el } from "../../static/dom.js";
import { signed, toneOf } from "../../static/points.js";
import * as format from "../../page/format.js";
import { register } from "../../page/views.js";

function puzzleSteps({ requests, details, document }) {
  if (!(details.attempts && details.tests)) return null;
  const rule =
    document.hidden_rule &&
    el(
      "div.stack.tight",
      el("h3", details.given === "rule" ? "The rule" : "The hidden rule"),
      el("p", document.hidden_rule),
    );
  let tests = 0;
  return requests.map((request) => {
    if (request.branch === "questions") return questionsStep(request, details, tests - 1, document, rule);
    if (request.branch === "test") {
      // A generated puzzle has a board for each test, and its sequence is half of the test's score.
      const half = details.halves?.[tests];
      const test = details.tests[tests++];
      const title =
        details.given === "nothing" ? `Test after ${format.plural(test.after_attempts, "attempt")}` : "Test";
      const { worst, best } = (half ?? details).bounds;
      const score = half?.sequence_score ?? test.score;
      const outcome = `, on a board that allows ${worst} to ${best}: score ${format.score(score)}`;
      return {
        request,
        title,
        sign: `test ${Number(score.toFixed(2))}`,
        tone: score === 1 ? "good" : "accent",
        happened: [played(test, outcome), rule],
      };
    }
    const attempt = details.attempts[request.step];
    if (!attempt) return { request, title: "It stops exploring", sign: "stop", happened: [rule] };
    return {
      request,
      title: `Attempt ${request.step + 1}`,
      sign: request.step + 1,
      happened: [played(attempt, ""), rule],
    };
  });
}

function questionsStep(request, details, test, document, rule) {
  const { answers, question_score: score } = details.halves[test];
  const line = ({ clause, points, correct }, index) => {
    const truth = document.tests[test].questions[index].points.join(", ");
    const given = `${correct ? "right" : "wrong"}. Given: ${points?.join(", ") ?? "nothing"}`;
    return el("p", `Q${index + 1}, on clause ${clause + 1}: ${given}. True points: ${truth}.`);
  };
  return {
    request,
    title: "Questions",
    sign: `questions ${Number(score.toFixed(2))}`,
    tone: score === 1 ? "good" : "accent",
    happened: [el("div.stack.tight", el("h3", "The answers"), answers.map(line)), rule],
  };
}

function played({ actions, points, fault }, outcome) {
  const action = (name, index) =>
    el("span.action", name, el("b.toned", { class: toneOf(points[index]) }, signed(points[index])));
  const total = points.reduce((sum, value) => sum + value, 0);
  return el(
    "div.stack.tight",
    el("h3", "What was played"),
    fault
      ? el("p", `Nothing: ${fault.replaceAll("_", " ")}.`)
      : [el("div.actions", actions.map(action)), el("p.muted", `${format.plural(total, "point")}${outcome}`)],
  );
}

register({
  steps: puzzleSteps,
  sections: {
    "Learning curves": "The score on the test board, as the model explores the other one.",
    "Failure steps and other contrasts": "Paired differences. In vre_diagnose, the score lost at each step.",
    "Knowing when to stop": "Too early is stopping below the best score. Too late is going on after reaching it.",
  },
  exampleTasks: ["vre", "vre_diagnose"],
});
