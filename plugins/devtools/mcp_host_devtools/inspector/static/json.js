// JSON that keeps the digits of integers beyond 2^53, which JSON.parse would round.

import { h } from "./dom.js";

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.eE+-]*|true|false|null)/;
const MOST_COLOURED = 200_000;

export const parse = (text) =>
  JSON.parse(text, (_key, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source)
      ? JSON.rawJSON(context.source)
      : value,
  );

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
