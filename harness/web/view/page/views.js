// What benchmarks add to the viewer.

export const views = [];

/**
 * Add a benchmark's view. Each `view.js` calls this when it loads. Every member is optional. The functions are given
 * the samples of every task, and return null for those that aren't their own.
 *
 * - `steps(sample)` gives the steps of an episode. A step has a `title` and a short `sign`. It may have a `request`, a
 *   `tone` such as "good", and elements that say what `happened`.
 * - `video(player, sample)` gives an element that holds the sample's video. `player` is the <video> element, or is
 *   empty if the file is missing.
 * - `answerText(text, sample)` rewords an extracted answer or a target.
 * - `sections` has a description for each section of the Plots tab that its charts are in, by title and in order.
 * - `exampleTasks` names tasks that have charts, for a Plots tab that is still empty.
 */
export function register(view) {
  views.push(view);
}

/** The first answer that a view's function `name` has for these arguments, or undefined. */
export function askViews(name, ...args) {
  for (const view of views) {
    const answer = view[name]?.(...args);
    if (answer !== undefined && answer !== null) return answer;
  }
}
