// What a tool, a resource or a prompt answered, as tables, media, text or JSON.

import { badge, facts, fill, h, note, plural, switcher } from "./dom.js";
import { asText, isNumber, isObject, jsonView, parse } from "./json.js";

const MOST_ROWS = 1000;

/** `heading` goes before the buttons that switch between the two ways to see the result. */
export function resultView(result, heading) {
  const body = h("div.stack", {}, rendered(result));
  const copy = h(
    "button.plain",
    {
      type: "button",
      async onclick() {
        await navigator.clipboard.writeText(
          JSON.stringify(result.structuredContent ?? result, null, 2),
        );
        copy.textContent = "Copied";
      },
    },
    "Copy",
  );
  const ways = switcher("Show the result as", {
    Result: () => fill(body, rendered(result)),
    JSON: () => fill(body, jsonView(result)),
  });
  return [h("div.bar", {}, heading, h("span.spacer"), copy, ways), body];
}

function rendered(result) {
  if (result.messages) {
    return result.messages.map(({ role, content }) =>
      h("div.message", {}, badge(role), block(content)),
    );
  }
  if (result.contents) return result.contents.map(resource);
  if (result.isError)
    return note(
      "bad",
      "Error",
      result.content.map((b) => (b.text ? errorText(b.text) : block(b))),
    );
  if (result.structuredContent === undefined) return result.content.map(block);
  const copiesData = (b) => b.type === "text" && tryParse(b.text) !== undefined;
  return [data(result.structuredContent), result.content.filter((b) => !copiesData(b)).map(block)];
}

/** A line that carets point at is not wrapped, or they would point at something else. */
function errorText(message) {
  const parts = message.split(/^(.*\n[ \t]*\^[\^~ ]*)$\n?/m);
  return h("pre.error", {}, parts.map((part, at) => (at % 2 ? h("span.pointed", {}, part) : part)));
}

function block(content) {
  if (content.type === "text") return text(content.text);
  if (content.type === "resource") return resource(content.resource);
  if (content.data) return media(content.mimeType, content.data);
  return jsonView(content);
}

const resource = (content) =>
  "text" in content ? text(content.text) : media(content.mimeType ?? "", content.blob);

function text(content) {
  const value = tryParse(content);
  return isObject(value) || Array.isArray(value) ? data(value) : h("pre", { tabIndex: 0 }, content);
}

function media(type, base64) {
  const safe = /^(image|audio)\/[\w.+-]+$/.exec(type);
  const address = `data:${safe ? type : "application/octet-stream"};base64,${base64}`;
  if (!safe)
    return h("a", { href: address, download: "result" }, `Save the data (${type || "binary"})`);
  // In an img, the scripts of an SVG do not run.
  return safe[1] === "image"
    ? h("img.media", { src: address, alt: "The image that the server returned" })
    : h("audio", { src: address, controls: true });
}

function data(value) {
  if (!isObject(value)) return table(value) ?? jsonView(value);
  const [notes, tables, rest] = [[], [], []];
  const headed = table(value.rows, value.columns);
  for (const [key, item] of Object.entries(value)) {
    const grid = key === "rows" ? headed : key === "columns" && headed ? null : table(item);
    if (key === "warnings" && Array.isArray(item)) {
      notes.push(item.map((warning) => note("warn", "Warning", asText(warning))));
    } else if (key === "truncation" && item?.message) {
      notes.push(note("warn", "Incomplete", asText(item.message)));
    } else if (key === "rows" && item?.length === 0) {
      tables.push(h("p.about", {}, "No rows."));
    } else if (grid) {
      tables.push(
        h("div", {}, h("h4", {}, key, h("span.quiet", {}, item.length.toLocaleString())), grid),
      );
    } else if (key !== "columns" || !headed) {
      rest.push([key, item]);
    }
  }
  const isShort = ([, item]) => asText(item).length <= 60 && !asText(item).includes("\n");
  const long = (item) =>
    typeof item === "string" ? h("pre", { tabIndex: 0 }, item) : jsonView(item);
  return [
    notes,
    tables,
    rest
      .filter((pair) => !isShort(pair))
      .map(([key, item]) => h("div", {}, h("h4", {}, key), long(item))),
    rest.some(isShort) &&
      h(
        "div.brief",
        {},
        rest.filter(isShort).map(([k, v]) => facts([[k, asText(v)]])),
      ),
  ];
}

/** A table of objects, or of arrays as wide as `columns`. Anything else gives null. */
function table(items, columns = null) {
  if (!Array.isArray(items) || !items.length) return null;
  const known = Array.isArray(columns) ? columns.map((c) => (isObject(c) ? c : { name: c })) : [];
  let [heads, rows] = [known, items];
  if (items.every(isObject)) {
    const keys = new Set(items.flatMap(Object.keys));
    const names = new Set([...known.map(({ name }) => name).filter((n) => keys.has(n)), ...keys]);
    heads = [...names].map((name) => known.find((column) => column.name === name) ?? { name });
    rows = items.map((item) =>
      heads.map(({ name }) => (Object.hasOwn(item, name) ? item[name] : undefined)),
    );
  } else if (
    !known.length ||
    !items.every((row) => Array.isArray(row) && row.length === known.length)
  ) {
    return null;
  }
  const isAmount = (value) =>
    (value ?? "") === "" || /^-?[\d.,]+$/.test(asText(value)) || isNumber(value);
  const sides = heads.map((_, at) => (rows.every((row) => isAmount(row[at])) ? "right" : ""));
  const head = ({ name, type }, at) =>
    h(
      "th",
      { scope: "col", className: sides[at] },
      asText(name),
      type && h("span.type", {}, asText(type)),
    );
  const cell = (value, at) =>
    h(value === null ? "td.null" : "td", { className: sides[at] }, asText(value));
  return [
    h(
      "div.table",
      { tabIndex: 0 },
      h(
        "table",
        {},
        h("thead", {}, h("tr", {}, heads.map(head))),
        h(
          "tbody",
          {},
          rows.slice(0, MOST_ROWS).map((row) => h("tr", {}, row.map(cell))),
        ),
      ),
    ),
    rows.length > MOST_ROWS &&
      h("p.about", {}, `The first ${plural(MOST_ROWS, "row")}. JSON has them all.`),
  ];
}

function tryParse(content) {
  try {
    return parse(content);
  } catch {
    return undefined;
  }
}
