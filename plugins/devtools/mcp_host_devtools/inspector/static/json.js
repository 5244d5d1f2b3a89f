// JSON as it was written. JSON.parse would round integers beyond 2^53, and put a key such as "2024"
// before all the others.

import { h } from "./dom.js";

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.eE+-]*|true|false|null)/;
const STRING = /"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?/g;
const NUMBER_AS_KEY = /"\d+"\s*:/;
const MOST_COLOURED = 200_000;

export function parse(text, revive = keepDigits) {
  const value = JSON.parse(text, revive);
  if (!NUMBER_AS_KEY.test(text)) return value;
  // With a mark before it, no key is a number.
  const marked = text.replace(STRING, (whole, key, colon) => (colon ? `"#${key}":` : whole));
  return JSON.parse(marked, (key, part, context) =>
    isObject(part) ? withoutMarks(part) : revive(key, part, context),
  );
}

/** What a user typed. A number that would be sent as another one is refused. */
export const parseTyped = (text) =>
  parse(text, (key, value, context) => {
    const kept = keepDigits(key, value, context);
    if (typeof kept === "number" && significant(context.source) !== significant(String(kept)))
      throw new RangeError(`As a JSON number, ${context.source} would arrive as ${kept}.`);
    return kept;
  });

const significant = (number) => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

function keepDigits(_key, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(context?.source) ? JSON.rawJSON(context.source) : value;
}

function withoutMarks(marked) {
  const entries = Object.entries(marked).map(([key, value]) => [key.slice(1), value]);
  return new Proxy(Object.fromEntries(entries), { ownKeys: () => entries.map(([key]) => key) });
}

export const isNumber = (value) => typeof value === "number" || Boolean(JSON.isRawJSON?.(value));

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function jsonView(value) {
  const text = JSON.stringify(value, null, 2);
  const parts = text.length > MOST_COLOURED ? [text] : text.split(TOKEN);
  const kind = (token) => (token.endsWith(":") ? "key" : token[0] === '"' ? "string" : "literal");
  const view = h("pre.json", { tabIndex: 0 });
  for (const [index, part] of parts.entries()) {
    view.append(index % 2 ? h(`span.${kind(part)}`, {}, part) : part);
  }
  return view;
}
