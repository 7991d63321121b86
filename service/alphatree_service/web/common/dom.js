// Building elements. Strings become text nodes and never markup, so users' text stays text.

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "text"]);

/** `h("a.card.wide", {href, onclick}, ...children)`. Attributes and children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

/** `work` is called with no event. */
export const button = (label, work, attributes = {}) =>
  h("button", { type: "button", onclick: () => work(), ...attributes }, label);

export const linkButton = (label, work, attributes = {}) => button(label, work, { class: "link", ...attributes });

export const field = (label, control) => h("label.field", h("span", label), control);

/** A browser's own number field drops what it cannot read, such as the comma of 0,5. See `readNumber`. */
export const numberInput = (attributes) => h("input", { inputmode: "decimal", autocomplete: "off", ...attributes });

/** `options` are pairs of a value and its label. */
export const select = (attributes, options) => h("select", attributes, options.map(option));

export const option = ([value, label]) => h("option", { value }, label);

/** A form that runs `work` with its non-empty fields. */
export function form(selector, work, ...children) {
  const element = h(selector, { onsubmit, novalidate: true }, children);
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await work(filledFields(element));
    element.ariaBusy = null;
  }
  return element;
}

export const filledFields = (element) => Object.fromEntries([...new FormData(element)].filter(([, value]) => value));

/** `work`, run one call at a time. Calls made meanwhile become one more, so a drag never builds a queue. */
export function coalesced(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/** Call `work` once an element has a width, and when that changes. */
export function onWidthChange(element, work, signal) {
  let width = 0;
  const observer = new ResizeObserver(() => width !== (width = element.offsetWidth) && work());
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/** For `onmousedown`. A click takes no focus, so that the arrow keys go on moving α. */
export function withoutFocus(event) {
  event.preventDefault();
  document.activeElement?.blur();
}
