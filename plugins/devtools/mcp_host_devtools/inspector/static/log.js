// Every message to and from the server, newest first, and what it printed.

import { ask } from "./api.js";
import { badge, bytes, duration, fill, h } from "./dom.js";
import { jsonView } from "./json.js";

const MARKS = { sent: "→", received: "←", stderr: "stderr" };
const TONES = { ok: "good", error: "bad", cancelled: "warn" };

export function log() {
  const rows = new Map();
  const list = h("div.log");
  const filter = h("input.filter", {
    type: "search",
    placeholder: "Filter the log",
    ariaLabel: "Filter the log",
    oninput: () => rows.forEach(sift),
  });
  const routine = h("input", { type: "checkbox", onchange: () => rows.forEach(sift) });
  const sift = (row) => {
    const { entry } = row;
    const text = `${row.firstChild.textContent} ${JSON.stringify(entry.message?.params ?? "")}`;
    const isWanted = routine.checked || !entry.routine || entry.outcome === "error";
    row.hidden = !isWanted || !text.toLowerCase().includes(filter.value.toLowerCase());
  };

  /** Drop the entries that the inspector has dropped. */
  function keep(numbers) {
    const kept = new Set(numbers);
    for (const [number, row] of rows) {
      if (kept.has(number)) continue;
      row.remove();
      rows.delete(number);
    }
  }

  /** An entry comes again with its progress, and with its response. */
  function add(entry) {
    const [old, row] = [rows.get(entry.number), rowOf(entry)];
    row.entry = entry;
    rows.set(entry.number, row);
    row.open = old?.open ?? false;
    sift(row);
    if (old) old.replaceWith(row);
    else list.prepend(row);
  }

  const bar = h(
    "div.bar",
    {},
    filter,
    h("label.check", {}, routine, "The page's own requests"),
    h("span.spacer"),
    h("button", { onclick: () => ask("clear").catch(() => keep([])) }, "Clear"),
  );
  return { element: h("div.page", {}, h("div.stack", {}, bar, list)), add, keep };
}

function rowOf(entry) {
  const { kind, title, time, outcome, milliseconds, bytes: size, message, progress, response } = entry;
  const body = h("div.columns");
  const part = (label, value) => value && h("div", {}, h("h4", {}, label), jsonView(value));
  const parts = () => [part("Message", message), part("Response", response), part("Progress", progress)];
  const ontoggle = () => fill(body, message ? parts() : h("pre", {}, title));
  return h(
    "details",
    { ontoggle },
    h(
      "summary",
      {},
      h("span.quiet.when", {}, new Date(time * 1000).toLocaleTimeString([], { hour12: false })),
      h("span.name", {}, h("span.quiet", { title: kind }, `${MARKS[kind]} `), title),
      h("span", {}, outcome && badge(outcome, TONES[outcome])),
      h("span.right.timing", {}, milliseconds !== undefined && duration(milliseconds)),
      h("span.quiet.right.size", {}, size && bytes(size)),
    ),
    body,
  );
}
