// The catalog's tools, resources and prompts as items `{ key, label, group, about, source, render }`.

import { badge, bytes, folded, h, note, prose } from "./dom.js";
import { jsonView } from "./json.js";
import { runner } from "./runner.js";
import { widgetOf } from "./widget.js";

const GUIDANCE = /^(USE WHEN|COMMON PATTERN|CAUTION|PERFORMANCE): /m;
const UNLISTED = "It runs by name. For its form, start with `--set host.tool_list=full`.";

export const pluginsOf = ({ status }) => (status ? [...status.plugins, status.host] : []);

export function tools(catalog) {
  const listings = catalog.tools.map(({ listing }) => listing);
  const served = catalog.tools.map(({ listing, bytes: size }) => ({
    key: listing.name,
    source: listing,
    render: () => [
      heading(listing.name, traits(listing), badge(bytes(size))),
      listing.title && h("p.lead", {}, listing.title),
      described(listing.description ?? ""),
      runner({
        kind: "tool",
        name: listing.name,
        schema: withBorrowedFields(listing.inputSchema, listings),
        verb: "Run",
        widget: widgetOf(listing, listings),
        mayWrite: !listing.annotations?.readOnlyHint,
      }),
      folded("As the client sees it", jsonView(listing)),
    ],
  }));
  const unlisted = pluginsOf(catalog)
    .flatMap((plugin) => plugin.tools ?? [])
    .filter((name) => !listings.some((listing) => listing.name === name));
  return grouped(catalog, "tool", [...served, ...unlisted.map(unlistedTool)]);
}

/** A shorter tool list leaves it out, so its schema is unknown. */
const unlistedTool = (name) => ({
  key: name,
  source: { name },
  absence: "not listed",
  render: () => [
    heading(name, badge("not listed")),
    note("info", "Not in the tool list", prose(UNLISTED)),
    runner({ kind: "tool", name, schema: { additionalProperties: true }, verb: "Run", mayWrite: true }),
  ],
});

export function resources(catalog) {
  const item = (kind, key, source, schema) => ({
    key,
    source,
    render: () => [
      heading(key, source.mimeType && badge(source.mimeType)),
      described(source.description ?? source.name),
      runner({ kind, name: key, schema, verb: "Read", completes: catalog.server.completes }),
    ],
  });
  return grouped(catalog, "resource", [
    ...catalog.resources.map((source) => item("resource", source.uri, source, {})),
    ...catalog.templates.map((source) =>
      item(
        "template",
        source.uriTemplate,
        source,
        texts(source.variables.map((name) => ({ name }))),
      ),
    ),
  ]);
}

export function prompts(catalog) {
  const { completes } = catalog.server;
  const served = catalog.prompts.map((source) => ({
    key: source.name,
    source,
    render: () => [
      heading(source.name),
      described(source.description ?? ""),
      runner({
        kind: "prompt",
        name: source.name,
        schema: texts(source.arguments ?? []),
        verb: "Get",
        completes,
      }),
    ],
  }));
  return grouped(catalog, "prompt", served);
}

export const obstacle = ({ reason, fix }) => [prose(reason), fix && h("p.fix", {}, prose(fix))];

/** In the order of their plugins, each followed by what it hides. */
function grouped(catalog, kind, served) {
  const items = pluginsOf(catalog).flatMap((plugin) => {
    const own = served.filter(({ key }) => plugin[`${kind}s`]?.includes(key));
    const hidden = (plugin.hidden ?? [])
      .filter((entry) => entry.kind === kind)
      .map((source) => ({
        key: source.name,
        source,
        absence: "hidden",
        render: () => [
          heading(source.name, badge("hidden", "warn")),
          note("warn", "Not served", obstacle(source)),
        ],
      }));
    return [...own, ...hidden].map((item) => ({ ...item, group: plugin.name }));
  });
  const placed = new Set(items.map(({ key }) => key));
  const group = items.length ? "others" : "";
  return [
    ...items,
    ...served.filter(({ key }) => !placed.has(key)).map((item) => ({ ...item, group })),
  ];
}

/** To keep a tool list short, an argument may say only "As in query_csv." or "Filters, as in ...". */
function withBorrowedFields(schema, listings) {
  const properties = Object.entries(schema.properties ?? {}).map(([name, own]) => {
    const [, noun = name, tool] = own.description?.match(/^(?:(\w+), as|As) in (\w+)/) ?? [];
    const model = listings.find((listing) => listing.name === tool)?.inputSchema.properties;
    const full = model?.[noun.toLowerCase()];
    return [name, full ? { ...full, description: own.description } : own];
  });
  return { ...schema, properties: Object.fromEntries(properties) };
}

const heading = (name, ...badges) => h("div.heading", {}, h("h2", {}, name), badges);

function traits({ annotations = {}, _meta = {} }) {
  const only = _meta["mcp-host/writes_with"];
  const writes = only
    ? badge(`writes only with ${only.join(" or ")}`)
    : badge("may change data", "warn");
  return [
    annotations.readOnlyHint ? badge("read-only", "good") : writes,
    annotations.openWorldHint && badge("reaches beyond this machine"),
  ];
}

function described(description) {
  const [summary, ...parts] = description.split(GUIDANCE);
  const hints = parts.flatMap((title, at) =>
    at % 2 ? [] : note(title === "CAUTION" ? "warn" : "info", title, prose(parts[at + 1].trim())),
  );
  return [h("p.lead", {}, prose(summary.trim())), hints.length > 0 && h("div.hints", {}, hints)];
}

const texts = (parameters) => ({
  properties: Object.fromEntries(
    parameters.map((p) => [p.name, { type: "string", description: p.description }]),
  ),
  required: parameters.filter((p) => p.required).map((p) => p.name),
});
