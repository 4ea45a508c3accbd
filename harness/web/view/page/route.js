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

export function queryText(query) {
  return new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined)).toString();
}
