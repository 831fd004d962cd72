// Making elements. Text only ever enters the page as text nodes and attributes' values.

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {Node | string} Child */

/** @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} text
 * @param {() => void} press
 * @param {Attributes} attributes */
export function button(text, press, attributes = {}) {
  const own = html("button", { type: "button", ...attributes }, text);
  own.addEventListener("click", press);
  return own;
}

/** Buttons of which one is pressed, at first the first.
 * @param {string[]} titles
 * @param {(place: number) => void} choose */
export function choices(titles, choose) {
  /** @type {HTMLButtonElement[]} */
  const all = titles.map((title, place) => {
    const press = () => {
      for (const [at, own] of all.entries()) own.setAttribute("aria-pressed", String(at === place));
      choose(place);
    };
    return button(title, press, { "aria-pressed": String(place === 0) });
  });
  return all;
}

/** @param {[style: string, title: string][]} entries */
export function legend(entries) {
  const all = entries.map(([style, title]) => html("span", {}, html("i", { class: style }), title));
  return html("p", { class: "legend" }, ...all);
}

/** Where a chart tells of what is pointed at, tapped or focused.
 * @param {string} hint */
export function readout(hint) {
  const element = html(
    "p",
    { class: "readout", role: "status" },
    html("span", { class: "quiet" }, hint),
  );
  /** @param {string} name
   * @param {(string | false | null)[]} facts */
  const show = (name, facts) =>
    element.replaceChildren(html("b", {}, name), html("br"), facts.filter(Boolean).join(" · "));
  return { element, show };
}

/** Draws now if the element is shown, and again whenever its width changes.
 * @param {HTMLElement} element
 * @param {(width: number) => void} draw */
export function whenSized(element, draw) {
  let drawn = 0;
  const check = () => {
    const width = element.clientWidth;
    if (width === 0 || width === drawn) return;
    drawn = width;
    draw(width);
  };
  new ResizeObserver(() => requestAnimationFrame(check)).observe(element);
  check();
}

/** Makes a chart one stop for the Tab key, and calls `move` with -1 or 1 on an arrow key.
 * @param {HTMLElement} element
 * @param {string} label
 * @param {(by: number) => void} move With 0 when the chart gains the focus. */
export function withArrows(element, label, move) {
  filled(element, { tabindex: 0, role: "application", "aria-label": label }, []);
  element.addEventListener("focus", () => element.matches(":focus-visible") && move(0));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
    event.preventDefault();
    move(event.key === "ArrowLeft" ? -1 : 1);
  });
}

/** @param {number} value
 * @param {number} least
 * @param {number} most */
export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
