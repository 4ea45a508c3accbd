// Stepping through a sample's requests. A question is the case with one.

import { el, fill } from "../static/dom.js";
import { exchange, judgement } from "./conversation.js";
import { animations, frameStrip, stage, wholeMedia } from "./media.js";
import { askViews } from "./views.js";
import { notice } from "./widgets.js";

const MOST_CHIPS = 24;

export function episode(sample, { step: asked = 1, onStep }) {
  const steps = askViews("steps", sample) ?? plainSteps(sample);
  if (!steps.length) return null;
  const start = steps[asked - 1] ? asked - 1 : 0;
  const stray = !steps[asked - 1] && notice("warn", `This sample has no step ${asked}, so this is its first.`);
  const body = el("div.stack");
  const whole = animations(sample);
  const showStep = (index) => fill(body, step(sample, steps[index], whole));
  return [stray, steps.length === 1 ? showStep(0) : stepper(steps, start, showStep, onStep, body)];
}

/** The steps of a sample that no view claims. A judge's request is shown with the reply that it is about. */
function plainSteps(sample) {
  const { requests, judgements } = sample;
  const plainStep = (request, index) => {
    const place = ["seat", "step", "branch", "retry", "repeat"].filter(
      (key) => ![0, "player", "main"].includes(request[key]),
    );
    const title = [`Request ${index + 1}`, ...place.map((key) => `${key} ${request[key]}`)].join(", ");
    const happened = judgements.filter((one) => one.request === index).map((one) => judgement(sample, one));
    return { request, title, sign: index + 1, happened };
  };
  return requests.map(plainStep).filter((_, index) => !judgements.some((one) => one.judge_request === index));
}

function step(sample, { request, happened }, whole) {
  const media = (message) => message.parts.filter((part) => part.type !== "text");
  const newest = request?.messages.map(media).findLast((parts) => parts.length) ?? [];
  const joined = wholeMedia(newest);
  const staged = joined.map(([first]) => first);
  const shown = [...stage(staged, sample), whole].filter(Boolean);
  const videos = joined.filter(([first]) => first.type === "video");
  const frames = videos.map((stretches) => frameStrip(stretches, whyUnseen(request, sample)));
  return el(
    "div.step",
    { class: shown.length > 0 && "with-stage" },
    shown.length > 0 && el("div.stack", shown),
    el("div.stack", request && exchange(request, staged), happened, frames),
  );
}

/** Why the model didn't get a request's media, or may not have. Empty if it did. */
function whyUnseen({ reply, model }, { is_scripted }) {
  if (!reply || reply.details.sent === false) return "The request was never sent.";
  if (reply.error)
    return `The request ${reply.refused ? "was refused" : "failed"}, so the model may not have got them.`;
  return is_scripted && !model && "A baseline doesn't look at them.";
}

// The arrow keys step through the sample that has the focus, or else through all that are shown.
addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const isTaken = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!by || isTaken || event.target.closest("input, select, video") || document.querySelector("dialog[open]")) return;
  for (const controls of (event.target.closest(".sample") ?? document).querySelectorAll(".stepper")) {
    event.preventDefault();
    controls.moveBy(by);
  }
});

function stepper(steps, start, showStep, onStep, body) {
  let now = start;
  const isFaulty = ({ request }) => request && request.verdict !== "ok" && !request.model;
  const chip = (step, index) =>
    el(
      "button",
      { title: step.title, class: isFaulty(step) ? "warn" : step.tone, onclick: () => move(index) },
      step.sign,
    );
  const chips = steps.length <= MOST_CHIPS ? steps.map(chip) : [];
  const slider = el("input", {
    type: "range",
    max: steps.length - 1,
    "aria-label": "Step",
    oninput: () => move(slider.valueAsNumber),
  });
  const back = el("button", { "aria-label": "Previous step", onclick: () => move(now - 1) }, "‹");
  const on = el("button", { "aria-label": "Next step", onclick: () => move(now + 1) }, "›");
  const nextFault = () =>
    move(
      [steps.findIndex((step, index) => index > now && isFaulty(step)), steps.findIndex(isFaulty)].find(
        (index) => index >= 0,
      ),
    );
  const title = el("h2", { "aria-live": "polite" });

  function move(index) {
    now = Math.max(0, Math.min(index, steps.length - 1));
    draw();
    onStep(now + 1);
  }

  function draw() {
    slider.value = now;
    chips.forEach((button, number) => button.setAttribute("aria-pressed", number === now));
    fill(title, steps[now].title);
    body.style.minHeight = `${body.offsetHeight}px`; // Or the page would jump while the next picture loads.
    showStep(now);
  }

  draw();
  const skip = !chips.length && steps.some(isFaulty) && el("button.warn", { onclick: nextFault }, "Next bad reply");
  const controls = el("div.stepper", back, on, chips.length ? chips : slider, skip);
  controls.moveBy = (by) => move(now + by);
  return el("div.stack", controls, title, body);
}
