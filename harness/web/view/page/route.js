// The address after the # holds the screen and its choices, so that any view can be bookmarked.

export function current() {
  const [name, query = ""] = location.hash.slice(1).split("?");
  return { name, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(name, query = {}) {
  const text = queryText(query);
  return `#${name}${text && "?"}${text}`;
}

export function go(name, query) {
  location.hash = link(name, query);
}

/** Bring the address up to date with what is shown. Nothing is built again, and the history gets no new entry. */
export function amend(changes) {
  const { name, query } = current();
  history.replaceState(null, "", link(name, { ...query, ...changes }));
}

export function queryText(query) {
  return new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined)).toString();
}
