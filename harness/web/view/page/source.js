// Where the data come from: the server or, in a saved report, the page itself.

import { queryText } from "./route.js";

async function ask(what, query = {}) {
  const answer = await fetch(`api/${what}?${queryText(query)}`).catch(() => {
    throw new Error("The server has stopped");
  });
  const content = await answer.json().catch(() => ({}));
  if (answer.ok) return content;
  throw new Error(typeof content.detail === "string" ? content.detail : "This address can't be shown.");
}

const server = {
  isLive: true,
  overview: () => ask("overview"),
  grid: (query) => ask("grid", query),
  samples: (query) => ask("samples", query),
  sample: (query) => ask("sample", query),
  compare: (query) => ask("compare", query),
  medium: (url) => url,
};

function saved(report) {
  const held = (content, what) => content ?? Promise.reject(new Error(`This report doesn't hold ${what}.`));
  return {
    isLive: false,
    overview: async () => report.overview,
    grid: async () => report.grid,
    async samples({ run, task, show }) {
      const { docs, ...about } = await held(report.lists[`${run} ${task}`], "these samples");
      await held(about.counts[show], `a filter called ${show}`);
      const all = [...docs].sort((a, b) => a - b).map((doc) => report.samples[`${run} ${task} ${doc}`]);
      const rows = all.filter((row) => row.kinds.includes(show));
      return { ...about, rows, page: 1, pages: 1, omitted: about.counts[show] - rows.length };
    },
    sample: async ({ run, task, doc }) => held(report.samples[`${run} ${task} ${doc}`], "this sample"),
    async compare({ a, b, task }) {
      const found = await held(report.comparisons[`${a} ${b}`], "a comparison of these runs");
      const differing = found.by_task[task] ?? found.differing;
      const isHeld = (run, side, row) => report.samples[`${run} ${differing.tasks[side]} ${row.doc}`];
      const rows = differing.rows.filter((row) => isHeld(a, 0, row.a) && isHeld(b, 1, row.b));
      return { ...found, differing: { ...differing, rows, pages: 1 } };
    },
    medium: (url) => report.files[report.media[url]],
  };
}

const embedded = document.querySelector("#report");
export const source = embedded ? saved(JSON.parse(embedded.textContent)) : server;
