// The server as a whole: what its tool list costs, and each plugin's state.

import { badge, bytes, facts, fill, folded, h, note, plural, prose } from "./dom.js";
import { obstacle, pluginsOf } from "./items.js";
import { asText } from "./json.js";

const TONES = { ready: "good", unavailable: "warn", broken: "bad" };
const BYTES_PER_TOKEN = 4;
const LARGEST_SHOWN = 8;

export function overview() {
  const element = h("div.page");
  let shown = "";
  return {
    element,
    /** Nothing is known of any plugin until the next update. */
    disconnect() {
      shown = "";
      for (const state of element.querySelectorAll(".masonry .badge.good"))
        state.replaceWith(badge("unknown"));
    },
    update(catalog) {
      const plugins = pluginsOf(catalog);
      const version = JSON.stringify([plugins, catalog.tools, catalog.server]);
      if (version === shown) return null;
      shown = version;
      fill(
        element,
        h(
          "div.stack",
          {},
          h("div.columns", {}, cost(catalog, plugins), server(catalog)),
          catalog.server.name === "mcp-host" &&
            (!catalog.status || catalog.status.truncation) &&
            note(
              "warn",
              "Incomplete",
              prose("`host_status` is hidden or was cut. `mcp-host plugins` shows every plugin."),
            ),
          h("div.masonry", {}, plugins.map(plugin)),
        ),
      );
      return null;
    },
  };
}

function cost({ tools, bytes: total }, plugins) {
  const sizeOf = (names) =>
    tools.reduce((sum, t) => sum + (names?.includes(t.listing.name) ? t.bytes : 0), 0);
  const byPlugin = plugins
    .map(({ name, tools: names }) => [name, sizeOf(names)])
    .filter(([, size]) => size);
  const byTool = tools.map(({ listing, bytes: size }) => [listing.name, size]);
  const tokens = Math.round(total / BYTES_PER_TOKEN).toLocaleString([], {
    maximumSignificantDigits: 2,
  });
  return h(
    "section.card.stack",
    { ariaLabel: "Size of the tool list" },
    h("h2", {}, "The tool list"),
    h(
      "p",
      {},
      h("span.figure", {}, bytes(total)),
      h("span.quiet", {}, ` for ${plural(tools.length, "tool")}: roughly ${tokens} tokens`),
    ),
    byPlugin.length ? [bars(byPlugin), folded("The largest tools", bars(byTool))] : bars(byTool),
  );
}

function bars(pairs) {
  const largest = pairs.toSorted((a, b) => b[1] - a[1]).slice(0, LARGEST_SHOWN);
  return h(
    "div.bars",
    {},
    largest.map(([name, size]) => [
      h("span.name", { title: name }, name),
      h("progress", { max: largest[0][1], value: size, ariaHidden: "true" }),
      h("span.quiet.right", {}, bytes(size)),
    ]),
  );
}

function server({ server: { target, protocol, instructions }, status }) {
  const folders = status && [
    ["Folders", status.roots.join("\n") || "none"],
    ["Writing", status.read_only ? "off" : "on"],
  ];
  return h(
    "section.card.stack",
    {},
    h("h2", {}, "Server"),
    facts([...(folders ?? []), ["Protocol", protocol], ["Reached by", target]]),
    instructions && folded("Instructions for the model", h("pre", {}, instructions)),
  );
}

function plugin(entry) {
  const served = ["tool", "resource", "prompt"].flatMap((kind) =>
    (entry[`${kind}s`] ?? []).map((name) => link(kind, name)),
  );
  const hidden = Map.groupBy(entry.hidden ?? [], why);
  const settings = Object.entries(entry.settings ?? {}).map(([name, value]) => [
    name,
    asText(value),
  ]);
  const findings = Object.entries(entry.capabilities ?? {});
  return h(
    "section.card.stack",
    { ariaLabel: `Plugin ${entry.name}` },
    h(
      "div.heading",
      {},
      h("h2", {}, entry.name),
      badge(entry.state.replace("_", " "), TONES[entry.state]),
      h("span.spacer"),
      h("span.quiet", {}, entry.version),
    ),
    entry.summary && h("p", {}, prose(entry.summary)),
    entry.error && note("bad", "Error", entry.error),
    entry.reason && !hidden.size && note("warn", "Not served", obstacle(entry)),
    served.length > 0 && h("div.chips", {}, served),
    [...hidden.values()].map((group) =>
      note(
        "warn",
        "Hidden",
        h(
          "div.chips",
          {},
          group.map(({ kind, name }) => link(kind, name)),
        ),
        obstacle(group[0]),
      ),
    ),
    findings.length > 0 && capabilities(findings, hidden),
    settings.length > 0 && folded("Settings", facts(settings)),
  );
}

/** Those with the same story share a line. An obstacle that is `explained` above is not repeated. */
function capabilities(findings, explained) {
  const groups = Map.groupBy(findings, ([, finding]) =>
    finding.found ? asText(finding.value) : why(finding),
  );
  return h(
    "ul.capabilities",
    { ariaLabel: "Capabilities" },
    [...groups].map(([story, group]) => {
      const [[, finding]] = group;
      const detail = finding.found
        ? finding.value !== true && story
        : !explained.has(story) && obstacle(finding);
      return h(
        "li",
        {},
        finding.found ? badge("found", "good") : badge("missing", "warn"),
        h(
          "div",
          {},
          h("span.name", {}, group.map(([name]) => name).join(", ")),
          h("div.about", {}, detail),
        ),
      );
    }),
  );
}

const why = ({ reason, fix }) => `${reason} ${fix}`;

const link = (kind, name) => h("a.chip", { href: `#${kind}s/${encodeURIComponent(name)}` }, name);
