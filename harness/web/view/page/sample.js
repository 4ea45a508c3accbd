// One sample: its outcome, then its requests.

import { el } from "../static/dom.js";
import { episode } from "./episode.js";
import * as format from "./format.js";
import { source } from "./source.js";
import { askViews } from "./views.js";
import { faults, folded, notice, verdict } from "./widgets.js";

/** `stepping` has the `step` to open, counted from 1, and a function `onStep` to tell of the next. */
export function sampleCard(address, stepping) {
  return source.sample(address).then(
    (sample) => card(sample, stepping),
    (error) => notice("warn", error.message),
  );
}

function card(sample, stepping) {
  const record = (title, content) => folded(title, () => el("pre.block", JSON.stringify(content, null, 2)));
  return el(
    "article.card.stack.sample",
    el(
      "div.row.apart",
      el("div.row", el("h1", `Document ${sample.doc}`), verdict(sample), faults(sample)),
      facts(sample),
    ),
    sample.error && notice("bad", el("strong", "Not scored. "), sample.error),
    episode(sample, stepping),
    el(
      "div.stack.tight",
      record("The document, with what the model wasn't shown", sample.document),
      record("The environment's record", sample.details),
    ),
  );
}

function facts(sample) {
  const { filters, target, details, error } = sample;
  const fact = (name, value) => el("div", el("dt", name), el("dd", value));
  const option = (text) => {
    const wording = /^[A-Z]$/.test(text) && details.choices?.[text.charCodeAt(0) - 65];
    return askViews("answerText", text, sample) ?? (wording ? `${text} (${wording})` : text);
  };
  const through = (filter) => {
    const suffix = filters.length > 1 ? `, ${filter.name}` : "";
    const metrics = Object.entries(filter.metrics).map(([name, value]) =>
      fact(name + suffix, Number.isFinite(value) ? format.score(value) : JSON.stringify(value)),
    );
    return [
      (filter.answer || target) && fact(`extracted${suffix}`, option(filter.answer) || "nothing"),
      filter === filters[0] && target && fact("target", option(target)),
      metrics,
    ];
  };
  return !error && el("dl.facts", filters.map(through));
}
