// An answer and its target, drawn on the media: spans along a video, and a point or a region on a picture.

import { el, svg } from "../static/dom.js";
import * as format from "./format.js";

const SECONDS_SHOWN = 0.5;

const percent = (share) => `${100 * share}%`;
const key = (name, text) => el("span", el("i.key", { class: name }), text);

/** A bar for each span, under the video. A click on one goes to its start. `player` is empty if the file is missing. */
export function withSpans(player, { answer, targets }, duration) {
  const end = Math.max(duration, ...[answer ?? [], ...targets].flat());
  const inWords = ([start, stop]) => `${format.time(start)} to ${format.time(stop)} s`;
  const bar = (name) => (span) =>
    el("button.span", {
      class: name,
      style: { left: percent(span[0] / end), width: percent((span[1] - span[0]) / end) },
      "aria-label": `${name}: ${inWords(span)}`,
      onclick: () => player && (player.currentTime = span[0]),
    });
  const playhead = player && el("i.playhead");
  player?.addEventListener("timeupdate", () => (playhead.style.left = percent(player.currentTime / end)));
  return el(
    "div.stack.tight",
    player,
    el("div.spans", el("div", targets.map(bar("target"))), el("div", answer && bar("answer")(answer)), playhead),
    el("div.row.apart.muted.small", el("span", "0 s"), el("span", `${format.time(end)} s`)),
    el(
      "div.legend",
      key("target", `target: ${targets.map(inWords).join(" or ")}`),
      answer ? key("answer", `answer: ${inWords(answer)}`) : el("span.muted", "The reply has no span."),
      answer?.[1] > duration && el("span.muted", `The video ends at ${format.time(duration)} s.`),
    ),
  );
}

export function withPoint(image, { answer, boxes, mask }) {
  const box = ([left, top, right, bottom]) =>
    svg("rect", { x: percent(left), y: percent(top), width: percent(right - left), height: percent(bottom - top) });
  return el(
    "div.marked",
    image,
    mask && el("i.mask", { style: { "mask-image": `url("${mask}")` } }),
    svg("svg", boxes.map(box), answer && svg("circle", { cx: percent(answer[0]), cy: percent(answer[1]), r: 6 })),
  );
}

/** The video opens at the time that the reply names, and the point shows only there. */
export function withPointAtTime(player, point) {
  const marked = withPoint(player, point);
  const seek = () => (player.currentTime = point.time);
  const isAway = () => Math.abs(player.currentTime - point.time) > SECONDS_SHOWN / 2;
  player.addEventListener("timeupdate", () => marked.classList.toggle("away", isAway()));
  player.addEventListener("loadedmetadata", seek);
  const back = el("button", { onclick: seek }, `Go to ${format.time(point.time)} s`);
  return el("div.stack.tight", marked, el("div.row.apart", pointLegend(point), back));
}

export function pointLegend({ answer, boxes, mask }) {
  return el(
    "div.legend",
    (boxes.length > 0 || mask) && key("target", "target"),
    answer
      ? key("answer", Math.max(...answer) > 1 ? "answer, outside the picture" : "answer")
      : el("span.muted", "The reply has no point."),
  );
}
