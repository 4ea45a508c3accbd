// The steps of a two-player game: each request, with the moves that followed it.

import { el } from "../../static/dom.js";
import { signed, toneOf } from "../../static/points.js";
import { register } from "../../page/views.js";
import { badge, table } from "../../page/widgets.js";

const SEATS = [0, 1];

function gameSteps({ requests, details }) {
  if (!details.moves) return null;
  // Two scripted players make no request.
  if (!requests.length) return [{ happened: moves(details, 0, details.moves.length) }];
  return requests.map((request) => {
    const next = requests.find((other) => other.step > request.step)?.step ?? details.moves.length;
    const first = request.step === requests[0].step ? 0 : request.step;
    return {
      request,
      title: [
        `Step ${request.step + 1} of ${details.moves.length}`,
        seatName(details, request.seat),
        request.retry && "asked again",
      ]
        .filter(Boolean)
        .join(", "),
      tone: request.model ? "accent" : details.rewards && toneOf(gained(details, request.seat, first, next)),
      sign: `${request.step + 1}${"′".repeat(request.retry)}`,
      get happened() {
        return moves(details, first, next);
      },
    };
  });
}

const seatName = ({ players }, seat) => `seat ${seat}${players?.[seat] ? ` (${players[seat]})` : ""}`;

/** Samples from earlier releases have no `rewards`. */
function moves(details, from, to) {
  const isFallback = (step, seat) =>
    details.fallbacks?.some((fallback) => fallback.step === step && Number(fallback.seat) === seat);
  const move = (step) => (action, seat) => {
    const reward = details.rewards?.[step][seat];
    const isShown = reward !== undefined && (reward !== 0 || action !== null);
    return el(
      "div.row",
      action !== null && el("span.action", action),
      isShown && el("b.reward", { class: reward ? `toned ${toneOf(reward)}` : "muted" }, signed(reward)),
      isFallback(step, seat) && badge("warn", "made for the model"),
    );
  };
  const rows = details.moves
    .slice(from, to)
    .map((actions, index) => [from + index + 1, ...actions.map(move(from + index))]);
  const columns = ["Step", ...SEATS.map((seat) => seatName(details, seat))];
  if (details.rewards && to < details.moves.length)
    rows.push(["So far", ...SEATS.map((seat) => signed(gained(details, seat, 0, to)))]);
  if (details.returns) rows.push(["At the end", ...details.returns.map(signed)]);
  const title = details.rewards ? "What was played, and its points" : "What was played";
  return el("div.stack.tight.moves", el("h3", title), table(columns, rows));
}

const gained = ({ rewards }, seat, from, to) => rewards.slice(from, to).reduce((sum, step) => sum + step[seat], 0);

register({
  steps: gameSteps,
  sections: {
    "VS-Bench's three dimensions": "By game. A normalised return is 0 for random play and 1 for the oracle.",
  },
  exampleTasks: ["vs"],
});
