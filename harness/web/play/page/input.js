// Keys and clicks. One gesture makes one move, even if the next turn appears in the middle of it.
// Only where a player steers does each of several quick clicks count, and a held key repeat.

import { el } from "/static/dom.js";

const STEERING = ".steering [data-choice]";
const KEY_NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", " ": "Space", Backspace: "⌫", Escape: "Esc" };

/** A button that `key` presses too, and that shows it. */
export function keyed(name, key, attributes, ...children) {
  const hint = key && el("kbd", { "aria-hidden": true }, KEY_NAMES[key] ?? key);
  return el(name, { type: "button", "data-key": key?.toLowerCase(), ...attributes }, ...children, hint);
}

export function listen() {
  document.addEventListener("click", dropSecondClick, { capture: true });
  document.addEventListener("keydown", press);
  // The browser makes no click if the next turn replaces a button while it is down.
  let down;
  document.addEventListener("pointerdown", (event) => {
    down = event.button === 0 && event.target.closest(STEERING)?.dataset.choice;
  });
  document.addEventListener("pointerup", ({ clientX, clientY }) => {
    const button = document.elementFromPoint(clientX, clientY)?.closest(STEERING);
    if (down && button?.dataset.choice === down) button.click();
    down = null;
  });
}

function dropSecondClick(event) {
  const isCounted = event.detail > 0 && event.target.closest(STEERING);
  if (isCounted || (event.detail > 1 && !event.target.closest(".repeatable"))) event.stopPropagation();
  // Or Enter would press the last button clicked, whatever the hints say.
  if (event.detail) event.target.closest("button")?.blur();
}

/** A key that no button has goes to the screen's `.typed` element, as an event of that name. */
function press(event) {
  const isNative = ["Enter", " "].includes(event.key) && event.target.closest("button, a, summary");
  if (isNative || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select"))
    return;
  const button = [...document.querySelectorAll("[data-key]")].find(
    (element) => element.dataset.key === event.key.toLowerCase(),
  );
  if (button) event.preventDefault();
  // A held key queues nothing, so that play stops when it is let go.
  if (event.repeat && !button?.closest(".steering:not(.made), .repeatable")) return;
  if (button) button.click();
  else
    document.querySelector("fieldset:enabled .typed")?.dispatchEvent(new CustomEvent("typed", { detail: event.key }));
}
