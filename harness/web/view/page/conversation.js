// A request as the model got it, and its reply as it came.

import { el } from "../static/dom.js";
import * as format from "./format.js";
import { picture } from "./media.js";
import { badge, folded, notice, table } from "./widgets.js";

/** The media in `staged` are shown elsewhere, so only their places are marked. */
export function exchange(request, staged) {
  const { messages } = request;
  const newest = messages.findLastIndex((message) => message.role === "assistant") + 1;
  const list = (some) =>
    el(
      "div.stack.tight",
      some.map((item) => message(item, staged, messages.length > 1)),
    );
  return el(
    "div.stack",
    el(
      "section.stack.tight.prompt",
      el("h3", "Prompt"),
      newest > 0 && folded(format.plural(newest, "earlier message"), () => list(messages.slice(0, newest))),
      list(messages.slice(newest)),
    ),
    request.reply ? reply(request) : notice("", "This request was never answered."),
  );
}

/** What a judge made of a reply. Its prompt is folded away, since it mostly repeats the question and the reply. */
export function judgement({ judge, requests }, { judge_request, verdict }) {
  const request = requests[judge_request];
  return el(
    "section.stack.tight.judgement",
    el(
      "div.row",
      el("h3", "Judge"),
      verdict ? badge("accent", `verdict: ${verdict}`) : badge("bad", "no verdict"),
      el("span.muted.small", judge ?? "No judge was named, so this is by exact match."),
    ),
    request.reply ? reply({ ...request, model: null }, "The judge's reply") : notice("", "The judge was never asked."),
    folded("The judge's prompt", () =>
      el(
        "div",
        request.messages.map((item) => message(item, [], false)),
      ),
    ),
  );
}

function message({ role, parts }, staged, showsRole) {
  const draw = (part) => {
    if (part.type === "text") return part.text;
    if (part.is_stretch)
      return el("span.place", badge("accent", `frames at ${part.times.map(format.seconds).join(", ")}`));
    const number = staged.length > 1 && staged.includes(part) ? ` ${staged.indexOf(part) + 1}` : "";
    return part.type === "image" && !staged.includes(part)
      ? picture(part)
      : el("span.place", badge("accent", part.type + number));
  };
  return el("div.block", showsRole && el("span.role", role), el("pre", parts.map(draw)));
}

/** The reply's text lists `[log-likelihood, is_greedy]` for each text. Null if it doesn't, as after a failure. */
function likelihoods(texts, reply) {
  try {
    const scores = JSON.parse(reply.text);
    const row = (text, index) => [
      JSON.stringify(text),
      format.score(scores[index][0]),
      scores[index][1] ? "yes" : "no",
    ];
    return table(["Text", ">Log-likelihood", "Greedy"], texts.map(row));
  } catch {
    return null;
  }
}

function reply({ reply, verdict, model, continuations }, title = "Reply") {
  const { reasoning, pieces, usage, error } = reply;
  // A provider may leave out any of the three figures.
  const tokens = [
    Number.isFinite(usage?.input_tokens) && `${format.count(usage.input_tokens)} tokens in`,
    Number.isFinite(usage?.output_tokens) && `${format.count(usage.output_tokens)} tokens out`,
  ];
  const cost = Number.isFinite(usage?.cost) && format.dollars(usage.cost);
  const thinking = (text) => text && el("span.muted", { title: "Thinking, which the filters don't read" }, text);
  const text = pieces.join("") ? [thinking(pieces[0]), pieces[1], thinking(pieces[2])] : el("em.muted", "(empty)");
  const scores = continuations && likelihoods(continuations, reply);
  return [
    reasoning &&
      el("section.stack.tight.reasoning", el("h3", "Reasoning"), el("div.block", el("pre.muted", reasoning))),
    el(
      "section.stack.tight.reply",
      el(
        "div.row",
        el("h3", title),
        model && badge("", model),
        verdict && verdict !== "ok" && badge("warn", verdict),
        el("span.muted.small", [...tokens, cost].filter(Boolean).join(", ")),
      ),
      error ? notice(verdict === "refused" ? "warn" : "bad", error) : scores || el("div.block", el("pre", text)),
    ),
  ];
}
