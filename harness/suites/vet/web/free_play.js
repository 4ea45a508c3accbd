// Free play: unscored rounds of the shell game, and batches of it as a zip.

import { el, fill } from "/static/dom.js";
import { keyed } from "/page/input.js";
import { card, sideBySide } from "/page/layout.js";
import { choiceButtons } from "/page/choices.js";
import { address, call, complain, pause } from "/page/server.js";
import { places, reveal, verdict } from "./table.js";

const POLL_MS = 300;
const LARGEST_BATCH = 50;
const WORDS = {
  cup: { task: "Follow the cup with the ball.", question: "Which cup has the ball now?" },
  card: { task: "Follow the Queen of Hearts.", question: "Where is the Queen of Hearts now?" },
};

export function freePlay() {
  const game = el(
    "select",
    el("option", { value: "cup" }, "Cups and a ball"),
    el("option", { value: "card" }, "Cards"),
  );
  const sliders = {
    objects: slider("Objects", 2, 7, 1, 3),
    swaps: slider("Swaps", 0, 20, 1, 5),
    speed: slider("Speed", 0.5, 4, 0.5, 1, "×"),
  };
  const size = el("input", { type: "number", min: 1, max: LARGEST_BATCH, value: 10 });
  const stage = el(
    ".stage",
    curtain(el("p", "Choose the settings, and play a round. Nothing here is scored or saved.")),
  );
  const answer = el("div", { hidden: true });
  const exported = el(".row");
  const newRound = el("button.primary.large", { onclick: round }, "New round");
  const panel = el(
    ".stack",
    card("Free play", field("Game", game), Object.values(sliders), newRound),
    card(
      "Export a batch",
      el(".row.level", field(`Videos, up to ${LARGEST_BATCH}`, size), el("button", { onclick: batch }, "Export a zip")),
      exported,
    ),
  );
  let exportCount = 0;

  function order(more) {
    const numbers = Object.entries(sliders).map(([name, row]) => [name, row.querySelector("input").valueAsNumber]);
    complain(null);
    return call("free", { game: game.value, ...Object.fromEntries(numbers), ...more });
  }

  async function round() {
    const [began, words] = [Date.now(), el("p")];
    const seconds = () => Math.round((Date.now() - began) / 1000);
    answer.hidden = newRound.disabled = true;
    fill(stage, curtain(el("progress"), words));
    const job = await rendered(order({}), () =>
      fill(words, `Rendering: ${seconds()} s. A new kind of table takes about a minute.`),
    );
    newRound.disabled = false;
    if (!job) return fill(stage, curtain());
    const video = el("video.picture", {
      src: address(`free/${job.id}/file`),
      playsinline: true,
      hidden: true,
      onended: () => ask(job, video),
    });
    const start = () => fill(stage, Object.assign(video, { hidden: false, muted: true })) && video.play();
    const button = keyed("button.primary.large", "Enter", { onclick: start }, "Start");
    fill(stage, video, curtain(button, el("p", WORDS[job.game].task)));
    stage.scrollIntoView({ block: "nearest" });
  }

  function ask(job, video) {
    async function choose(move) {
      const told = await call(`free/${job.id}/move`, { move }).catch((error) => complain(error.message));
      if (!told) return;
      fill(stage, video, reveal({ ...job, ...told }));
      fill(answer, card(null, verdict({ ...job, ...told })));
    }
    fill(stage, video, places(job.table, job.choices, choose));
    fill(answer, card(WORDS[job.game].question, choiceButtons(job.choices, choose))).hidden = false;
  }

  function batch() {
    if (size.reportValidity()) followExport(order({ batch: size.valueAsNumber || 1 }), true);
  }

  /** Show an export's progress, and then its link. A newer export takes its place. */
  async function followExport(ordered, downloads) {
    const number = ++exportCount;
    const isWanted = () => number === exportCount;
    const show = ({ made, total }) =>
      fill(exported, el("progress", { max: total, value: made }), el("span.muted", `${made} of ${total} rendered`));
    const job = await rendered(ordered, show, isWanted);
    if (!isWanted()) return;
    const attributes = job && { href: address(`free/${job.id}/file`), download: `vet_${job.game}.zip` };
    fill(exported, job && el("a", attributes, `Download ${job.total} videos, with their answers`));
    if (downloads) exported.querySelector("a")?.click();
  }

  // The server keeps the newest export, so a reload doesn't lose it.
  call("free/export").then(
    (job) => job.id && !job.error && !exportCount && followExport(job, !job.is_ready),
    (error) => complain(error.message),
  );
  return sideBySide(stage, answer, panel);
}

/** The job once it is ready, or null if it fails or is no longer wanted. */
async function rendered(ordered, showProgress, isWanted = () => true) {
  try {
    let job = await ordered;
    while (!job.is_ready && isWanted()) {
      if (job.error) throw new Error(job.error);
      showProgress(job);
      await pause(POLL_MS);
      if (isWanted()) job = await call(`free/${job.id}`);
    }
    return job.is_ready ? job : null;
  } catch (error) {
    if (isWanted()) complain(error.message);
    return null;
  }
}

const curtain = (...children) => el(".curtain", children);
const field = (label, control) => el("label.field", el("span", label), control);

function slider(label, min, max, step, value, unit = "") {
  const shown = el("b", value + unit);
  const input = el("input", {
    type: "range",
    min,
    max,
    step,
    value,
    "aria-label": label,
    oninput: () => fill(shown, input.value + unit),
  });
  return field([`${label}: `, shown], input);
}
