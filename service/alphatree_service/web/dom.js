// Building elements. Strings become text nodes and never markup, so users' text stays text.

/** `h("a.card.wide", {href, onclick}, ...children)`. Attributes and children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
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

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

export const field = (label, control) => h("label.field", h("span", label), control);

/** `options` are pairs of a value and its label. */
export const select = (attributes, options) =>
  h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value }, label)),
  );

/** A heading that starts with ">" is over numbers. */
export function table(headings, rows) {
  const heading = (text) => h(text[0] === ">" ? "th.number" : "th", { scope: "col" }, text.replace(/^>/, ""));
  return h("div.scrolls", h("table", h("thead", h("tr", headings.map(heading))), h("tbody", rows)));
}

/** Labelled figures. One whose value is null is left out. */
export const figures = (pairs) =>
  h(
    "dl.figures",
    pairs.map(([label, value]) => value != null && h("div", h("dt", label), h("dd", value))),
  );

/** Bars for `[label, share, text, colour]`. */
export function bars(rows) {
  const bar = ([label, share, text, colour = "var(--accent)"]) => [
    h("span.clipped", { title: label }, label),
    h("span.bar", h("i", { style: `width:${share * 100}%;background:${colour}` })),
    h("span.number", text),
  ];
  return h("div.bars", rows.map(bar));
}

/** A place for an error. `line.guard(work)` is `work`, with its failure written there. */
export function problemLine() {
  const line = h("p.problem", { role: "alert" });
  line.guard =
    (work) =>
    async (...values) => {
      try {
        await work(...values);
        line.textContent = "";
      } catch (error) {
        line.textContent = error.message;
      }
    };
  return line;
}

/** A form that runs `work` with its non-empty fields, and ignores further submits until that ends. */
export function form(selector, work, ...children) {
  const element = h(selector, { onsubmit }, children);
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
