// Any turn: its messages, and buttons for its choices or else a box to type in.

import { el } from "/static/dom.js";
import { choiceButtons } from "./choices.js";
import { draftOf, keepDraft } from "./drafts.js";
import { card, moveCard, partsOf, picture, prose, sideBySide, textOf } from "./layout.js";
import { register } from "./screens.js";
import { video } from "./video.js";

const LONGEST_ANSWER = 20000;

/** `onSeen(stage)` is called when the last video has been watched. Any before it may be solved examples. */
export function question(turn, send, { onSeen, shorten = (text) => text } = {}) {
  const unseen = new Set(partsOf(turn.messages, "video"));
  const controls = el(
    "fieldset.stack",
    { disabled: unseen.size > 0 },
    turn.choices.length ? choiceButtons(turn.choices, send) : box(turn, send),
  );

  function draw(part) {
    if (part.type === "text") return prose(shorten(part.text));
    if (part.type === "image") return el(".stage", picture(part.url));
    return video(turn, part, (stage) => {
      unseen.delete(part);
      controls.disabled = unseen.size > 0;
      if (part.number === turn.videos.length - 1) onSeen?.(stage);
    });
  }

  const parts = turn.messages.filter(({ role }) => role !== "system").flatMap((message) => message.parts);
  const media = parts.filter((part) => part.type !== "text");
  // Pictures that stand within the text must keep their places.
  if (media.length && media.every((part, index) => part === parts[index])) {
    return sideBySide(media.map(draw), moveCard("Question", "Sending", prose(shorten(textOf(turn.messages))), controls));
  }
  const message = ({ role, parts }) => [turn.messages.length > 1 && el("h3", role), parts.map(draw)];
  return sideBySide(card("Question", turn.messages.map(message)), moveCard("Your answer", "Sending", controls));
}

function box(turn, send) {
  const submit = el(
    "button.primary.large",
    { disabled: true, onclick: () => send(text.value) },
    "Send",
    el("kbd", "Ctrl ↵"),
  );
  const warning = el("p.small.toned.warn", { hidden: true }, "This isn't valid JSON yet.");
  const text = el("textarea", {
    rows: 6,
    maxlength: LONGEST_ANSWER,
    spellcheck: "false",
    "aria-label": "Your answer",
    oninput: changed,
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit.click(),
  });
  function changed() {
    keepDraft(turn, text.value);
    submit.disabled = !text.value.trim();
    warning.hidden = !isBrokenJson(text.value);
  }
  text.value = draftOf(turn, "");
  changed();
  return [text, warning, submit];
}

function isBrokenJson(text) {
  try {
    JSON.parse(text);
    return false;
  } catch {
    return text.trimStart().startsWith("{");
  }
}

register("question", { turn: question });
