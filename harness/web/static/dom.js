// Elements are built from text, never from HTML, so whatever a model or a person wrote stays text.

/**
 * el("button.primary", {onclick: start, disabled: busy}, "Start")
 *
 * The attributes may be left out. `on...` takes a listener, `style` an object, and `class` adds to the name's classes.
 * Children are nodes, strings, numbers or arrays of them. null, undefined and false are skipped, as attributes too.
 */
export function el(name, ...rest) {
  return build((tag) => document.createElement(tag), name, rest);
}

/** The same for SVG. */
export function svg(name, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, rest);
}

/** Replace all that is in `parent`. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return parent;
}

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const node = create(tag || "div");
  if (classes.length) node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (isPresent(value)) set(node, key, value);
  }
  return fill(node, rest);
}

function set(node, key, value) {
  if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
  else if (key === "class") node.classList.add(...value.split(" ").filter(Boolean));
  // The content security policy forbids style attributes, but not this.
  else if (key === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
  else node.setAttribute(key, value === true && !key.startsWith("aria-") ? "" : value);
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}
