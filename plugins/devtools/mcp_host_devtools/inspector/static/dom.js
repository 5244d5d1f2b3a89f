// Building elements. A string only ever becomes a text node, so no data can turn into markup.

/** `h("p.quiet", { title }, ...children)`. Children that are null or false are left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const badge = (text, tone = "neutral") => h(`span.badge.${tone}`, {}, text);

export const note = (tone, title, ...body) =>
  h(`div.note.${tone}`, {}, h("strong", {}, title), h("div", {}, body));

export const folded = (title, ...body) => h("details", {}, h("summary", {}, title), body);

export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );

/** Text in which `backticks` mark code. */
export const prose = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** Buttons of which one is pressed. `choices` maps each label to what choosing it does. */
export function switcher(label, choices, pressed = 0) {
  const buttons = Object.entries(choices).map(([text, choose], index) =>
    h(
      "button",
      {
        type: "button",
        ariaPressed: String(index === pressed),
        onclick({ currentTarget }) {
          if (currentTarget.ariaPressed === "true" || choose() === false) return;
          for (const button of buttons) button.ariaPressed = String(button === currentTarget);
        },
      },
      text,
    ),
  );
  return h("div.switcher", { role: "group", ariaLabel: label }, buttons);
}

export const bytes = (count) => (count < 1000 ? `${count} B` : `${(count / 1000).toFixed(1)} kB`);

export const duration = (milliseconds) =>
  milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;

export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
