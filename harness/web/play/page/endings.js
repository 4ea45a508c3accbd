// The screens between turns.

import { el, fill } from "/static/dom.js";
import { keyed } from "./input.js";
import { card } from "./layout.js";
import { screens } from "./screens.js";

const note = (title, text, ...rest) => el(".alone", card(title, el("p.muted", text), rest));

const ENDINGS = {
  untold: (_, next) => note("Saved", "Its answer comes later, since it could give away one that you have yet to play.", next),
  failed: (_, next) =>
    note("This episode failed", "It isn't scored. The terminal that runs the server says why.", next),
};

export function ending(content, onNext) {
  if (content.kind === "review") return review(content.endings, onNext);
  const draw = ENDINGS[content.kind] ?? screens.get(content.kind)?.ending ?? ((_, next) => unknown(content.kind, next));
  return el(".ending", draw(content, keyed("button.primary.large", "Enter", { onclick: onNext }, "Next")));
}

/** The endings that were held back, one at a time. */
function review(endings, onDone) {
  const frame = el(".stack");
  function draw(index) {
    if (index === endings.length) return onDone();
    const title = el("h2", `Answer ${index + 1} of ${endings.length}: ${endings[index].task}`);
    const skip = keyed("button", "Escape", { onclick: onDone }, "Skip the rest");
    return fill(
      frame,
      el(".row.apart", title, skip),
      ending(endings[index], () => draw(index + 1)),
    );
  }
  return draw(0);
}

/** Stands in for a screen whose script didn't load, or didn't register what the server asks for. */
export function unknown(kind, ...rest) {
  return note("This screen can't be shown", `No script draws "${kind}". The browser's console may say why.`, rest);
}

export function waiting(status) {
  const title = (text) => [el("i.spinner"), text];
  if (status === "playing") return note(title("Waiting for the other player"), "Your turn will appear here.");
  if (status === "restarting") return note(title("Seating the built-in partner"), "The game starts again in a moment.");
  return note(title("Getting the next one ready"), "A video that has to be rendered first can take a minute.");
}

/** Whom this seat waits for. */
export function awaiting({ awaited, absent }) {
  const why = absent.length > 0 && ". Their link has not been opened yet.";
  return el("span.awaiting", { role: "status" }, el("i.spinner"), `Waiting for ${awaited.join(" and ")}`, why);
}

export function partnerOffer({ flag, has_button: hasButton }, onTake) {
  return [
    el(
      "span",
      "This game needs two players. Give the other link in the terminal to a partner, or start again with ",
      hasButton ? "a program in that seat." : el("code", flag),
    ),
    hasButton && el("button.primary", { onclick: onTake }, "Play with the built-in partner"),
  ];
}

function scoreTable(scores, player) {
  const rounded = (value) => (Math.round(1000 * value) / 1000 || 0).toFixed(3).replace("-", "−");
  const number = (value) => el("td.number", value === null ? "–" : rounded(value));
  const row = ({ task, metric, score, chance, marks }) => {
    const warnings = marks.map((mark) => el("span.badge.warn", mark));
    const about = el("td", task, el("p.muted.small", metric.replaceAll("_", " ")), warnings);
    return el("tr", about, number(score), number(chance));
  };
  const whose = player ? `Score of ${player}` : "Your score";
  const head = el("tr", el("th", "Task"), el("th.number", whose), el("th.number", "Chance"));
  return el(".scrolls", el("table", el("thead", head), el("tbody", scores.map(row))));
}

export function closing({ status, finished, total, scores, scored_player: player }) {
  if (status === "finished") {
    const more = ["The full results are in the terminal, and in ", el("code", "harness view"), "."];
    return note("All done. Thank you!", more, scores && scoreTable(scores, player));
  }
  return note(
    "Stopped",
    `${finished} of ${total} are finished, and your moves are kept. This link works again when the run goes on.`,
  );
}
