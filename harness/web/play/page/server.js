// Talking to the server, under this seat's link.

const RETRY_MS = 1000;
const UNREACHABLE = "The server doesn't answer. This page goes on when the run does.";

export const address = (path) => `${location.pathname}/${path}`;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** GET, or POST if there is a body. Throws an error whose message is for the player. */
export async function call(path, body, timeoutMs) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: timeoutMs && AbortSignal.timeout(timeoutMs),
  };
  const response = await fetch(address(path), options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  const content = await response.json().catch(() => null);
  if (response.ok) return content;
  throw Object.assign(new Error(content?.detail ?? "The server failed. Its terminal says why."), {
    status: response.status,
  });
}

/** Give `show` each new state, across restarts of the server, until the run is finished. */
export async function follow(show) {
  let state = { version: "" };
  let wasCut = false;
  while (state.status !== "finished") {
    let next;
    try {
      next = await call(`state?after=${state.version}`);
    } catch (error) {
      if (!["stopped", "restarting"].includes(state.status)) complain(error.message);
      wasCut = true;
      state.version = "";
      await pause(RETRY_MS);
      continue;
    }
    if (wasCut) complain(null);
    wasCut = false;
    if (next) show((state = next));
  }
}

export function complain(message) {
  Object.assign(document.querySelector("#problem"), { textContent: message, hidden: !message });
}
