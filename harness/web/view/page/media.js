// Pictures, videos, and the frames of a video that reached the model.

import { el, fill } from "../static/dom.js";
import * as format from "./format.js";
import { source } from "./source.js";
import { pointLegend, withPoint, withPointAtTime, withSpans } from "./targets.js";
import { askViews } from "./views.js";
import { notice } from "./widgets.js";

function missing(part) {
  const why = part.url ? "isn't in this report" : "is missing, or has changed since the run";
  return notice("missing", `The ${part.type} ${part.name} ${why}.`);
}

const addressOf = (part) => part.url && source.medium(part.url);

/** A sample's `point` is drawn on it, if that is given. */
export function picture(part, point) {
  const src = addressOf(part);
  if (!src) return missing(part);
  const marked = (image) => (point ? withPoint(image, point) : image);
  const onclick = () => enlarge(() => [marked(el("img", { src, alt: "" }))], 0, 1);
  const small = marked(el("img.picture", { src, alt: part.name, onclick }));
  return point ? el("div.stack.tight", small, pointLegend(point)) : small;
}

/** The parts, with a list for each picture or video. Subtitles between its frames cut a video into several parts. */
export function wholeMedia(parts) {
  const media = [];
  for (const part of parts) {
    const before = media.at(-1)?.at(-1);
    const goesOn = part.is_stretch && before?.is_stretch && before.name === part.name;
    if (goesOn && before.times.at(-1) < part.times[0]) media.at(-1).push(part);
    else media.push([part]);
  }
  return media;
}

export function stage(parts, sample) {
  const { point, spans } = sample;
  const ofType = (type) => parts.filter((part) => part.type === type);
  const pointed = point && ofType(point.on).at(point.index);
  // Any videos before the last are a few-shot prompt's examples.
  const show = (part) =>
    part.type === "image"
      ? picture(part, part === pointed && point)
      : video(part, part === ofType("video").at(-1) && sample);
  const isAstray = point?.on && !(pointed && addressOf(pointed));
  const undrawn = [
    spans?.why_undrawn,
    isAstray ? `The point isn't drawn: its ${point.on} isn't shown here.` : point?.why_undrawn,
  ];
  return [
    parts.length > 0 && el("div.stage", { class: parts.length > 1 ? "several" : null }, parts.map(show)),
    ...undrawn.map((why) => why && el("p.undrawn.muted.small", why)),
  ];
}

/** A game from start to end. It is open if the model got no pictures to step through. */
export function animations({ animations, requests }) {
  const figure = ({ name, url }) =>
    el(
      "figure",
      picture({ type: "image", name, url }),
      animations.length > 1 &&
        el("figcaption.muted.small", name.replace("animation_", "As seen from ").replace("_", " ")),
    );
  const open = !requests[0]?.messages.some((message) => message.parts.some((part) => part.type !== "text"));
  const figures = el("div.stage", { class: animations.length > 1 && "several" }, animations.map(figure));
  return animations.length > 0 && el("details", { open }, el("summary", "The whole game, animated"), figures);
}

/** With the `sample`, a benchmark's view may draw on it. */
function video(part, sample) {
  const src = addressOf(part);
  const player = src ? el("video", { src, controls: true, playsinline: true, preload: "auto" }) : null;
  if (player) player.muted = true;
  const drawn = sample && (askViews("video", player, sample) ?? withAnswer(player, sample, part.duration));
  const holder = el("div.stack.tight", !player && missing(part), drawn || player);
  player?.addEventListener("error", () => holder.prepend(notice("", `This browser can't play ${part.name}.`)));
  return holder;
}

function withAnswer(player, { point, spans }, duration) {
  const marked = player && point?.on === "video" && withPointAtTime(player, point);
  return marked || (spans && !spans.why_undrawn && withSpans(player, spans, duration));
}

/** `unseen` says why the model didn't get these frames, if it didn't. */
export function frameStrip(stretches, unseen) {
  const [times, tiles] = [stretches.flatMap((part) => part.times), stretches.map(tilesOf)];
  const whole = { ...stretches[0], times, sampled: stretches.reduce((sum, part) => sum + part.sampled, 0) };
  const [title, about] = unseen
    ? ["What the task sampled", `${format.plural(times.length, "frame")}. ${unseen}`]
    : ["What the model got", describeDelivery(whole)];
  return el(
    "section.stack.tight.frames",
    el("div.row", el("h3", title), el("span.muted.small", about)),
    tiles.every(Boolean)
      ? el("div.strip", tiles)
      : times.length > 0 && el("p.muted.small", `At ${times.map((time) => time.toFixed(2)).join(", ")} s.`),
  );
}

/** A small picture of each frame, or false if there are none. */
function tilesOf(part) {
  const { times, sheets, sheet_shape: shape } = part;
  const tile = (time, index) => {
    const sheet = Math.floor(index / shape.frames);
    const place = index % shape.frames;
    const rows = Math.ceil(Math.min(shape.frames, times.length - sheet * shape.frames) / shape.columns);
    const style = {
      "--columns": shape.columns,
      "--rows": rows,
      "--column": place % shape.columns,
      "--row": Math.floor(place / shape.columns),
    };
    const crop = el("span.crop", { style }, el("img", { src: images[sheet], alt: "", onload: fit }));
    return el("button.frame", { onclick: () => open(index), disabled: !source.isLive }, crop, format.seconds(time));
    function fit({ target }) {
      crop.style.aspectRatio = target.naturalWidth / shape.columns / (target.naturalHeight / rows);
    }
  };
  const images = sheets.map(source.medium);
  const full = (index) => [
    el("img", { src: `${part.url}&frame=${index}`, alt: "" }),
    `Frame ${index + 1} of ${times.length}, at ${format.seconds(times[index])}`,
  ];
  const open = (index) => enlarge(full, index, times.length);
  return images.length > 0 && images.every(Boolean) && times.map(tile);
}

function describeDelivery({ delivery, times, sampled, is_shuffled }) {
  const rate = delivery?.fps ? `${format.brief(delivery.fps)} fps` : "a rate that it didn't state";
  if (delivery?.mode === "native") return `The whole file. The provider chose the frames, at ${rate}.`;
  const frames = format.plural(times.length, "frame") + (is_shuffled ? ", shuffled on purpose" : "");
  if (!delivery) return `${frames}, as the task sampled them. The model didn't say what it used.`;
  return `${frames}${delivery.fps && times.length > 1 ? ` at ${rate}` : ""}${times.length < sampled ? `, thinned from ${sampled}` : ""}`;
}

/** `describe(index)` gives a picture and its caption. */
function enlarge(describe, start, total) {
  let now = start;
  const content = el("div.stack.tight");
  const move = (by) => {
    const [image, caption] = describe((now = Math.max(0, Math.min(now + by, total - 1))));
    fill(content, image);
    fill(label, caption);
  };
  const label = el("span.muted");
  const steps =
    total > 1 &&
    [-1, 1].map((by) =>
      el(
        "button",
        { "aria-label": by < 0 ? "Previous frame" : "Next frame", onclick: () => move(by) },
        by < 0 ? "‹" : "›",
      ),
    );
  const dialog = el(
    "dialog.card",
    {
      onclose: () => dialog.remove(),
      onkeydown: ({ key }) => key.match(/^Arrow(Left|Right)$/) && move(key === "ArrowLeft" ? -1 : 1),
    },
    content,
    el("div.row.apart", el("div.row", steps, label), el("button", { onclick: () => dialog.close() }, "Close")),
  );
  move(0);
  document.body.append(dialog);
  dialog.showModal();
}
