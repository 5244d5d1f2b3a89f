// The host's side of MCP Apps: a tool's page in a sandboxed frame, and JSON-RPC with it.

import { ask } from "./api.js";
import { h, note } from "./dom.js";

const TALLEST = 2000;
const METHOD_NOT_FOUND = -32601;

/** For a tool that has a widget, a function from a call's arguments and result to its frame. */
export function widgetOf(tool, tools) {
  const uri = tool._meta?.ui?.resourceUri ?? tool._meta?.["ui/resourceUri"];
  return uri && ((given, result) => frameFor({ uri, tool, tools, given, result }));
}

const theme = () =>
  document.documentElement.style.colorScheme ||
  (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

// Through JSON, since exact numbers cannot be cloned into another window.
const plain = (value) => JSON.parse(JSON.stringify(value));

function frameFor({ uri, tool, tools, given, result }) {
  const frame = h("iframe.widget", { title: `The widget of ${tool.name}`, sandbox: "allow-scripts" });
  const send = (message) => frame.contentWindow?.postMessage(plain({ jsonrpc: "2.0", ...message }), "*");
  const handlers = {
    "ui/initialize": () => ({
      protocolVersion: "2026-01-26",
      hostInfo: { name: "mcp-host inspector", version: "1" },
      hostCapabilities: { serverTools: {}, serverResources: {}, openLinks: {} },
      hostContext: { theme: theme(), displayMode: "inline", toolInfo: { tool } },
    }),
    "ui/notifications/initialized"() {
      send({ method: "ui/notifications/tool-input", params: { arguments: given } });
      send({ method: "ui/notifications/tool-result", params: result });
    },
    "ui/notifications/size-changed"({ height }) {
      if (height > 0) frame.style.height = `${Math.min(height, TALLEST)}px`;
    },
    "ui/open-link"({ url }) {
      const opens = /^https?:/.test(url) && confirm(`The widget wants to open ${url}`);
      if (opens) open(url, "_blank", "noopener");
      return { isError: !opens };
    },
    "tools/call": (call) => callForWidget(call, tools),
    "resources/read": (params) => ask("request", { kind: "resource", name: params.uri, arguments: {} }),
    ping: () => ({}),
  };

  async function onMessage({ source, data }) {
    if (source !== frame.contentWindow || !data?.method) return;
    const { id, method, params = {} } = data;
    const reply = (outcome) => id !== undefined && send({ id, ...outcome });
    if (!Object.hasOwn(handlers, method))
      return reply({ error: { code: METHOD_NOT_FOUND, message: `The inspector lacks ${method}.` } });
    try {
      reply({ result: await handlers[method](params) });
    } catch (error) {
      reply({ error: { code: -32000, message: error.message } });
    }
  }

  const onTheme = () =>
    send({ method: "ui/notifications/host-context-changed", params: { theme: theme() } });
  const load = () =>
    ask("widget", { uri }).then(
      (address) => (frame.src = address),
      (error) => frame.replaceWith(note("bad", "The widget cannot be read", error.message)),
    );
  // A frame that was put aside with its view starts again when it returns, so it needs a new page.
  // A ResizeObserver would miss one that leaves and returns between two paints.
  let wasConnected = false;
  const visibility = new MutationObserver(() => {
    if (frame.isConnected === wasConnected) return;
    wasConnected = frame.isConnected;
    if (wasConnected) load();
    else frame.removeAttribute("src");
  });
  const stopper = new AbortController();
  addEventListener("message", onMessage, { signal: stopper.signal });
  addEventListener("themechange", onTheme, { signal: stopper.signal });
  visibility.observe(document.body, { childList: true, subtree: true });
  return { frame, close: () => (stopper.abort(), visibility.disconnect()) };
}

function callForWidget({ name, arguments: given = {} }, tools) {
  const tool = tools.find((listing) => listing.name === name);
  if (!tool || !(tool._meta?.ui?.visibility ?? ["app"]).includes("app"))
    throw new Error(`A widget cannot call ${name}.`);
  const question = `The widget wants to call ${name}, which may change data:\n${JSON.stringify(given)}`;
  if (!tool.annotations?.readOnlyHint && !confirm(question)) throw new Error("The user refused.");
  return ask("request", { kind: "tool", name, arguments: given });
}
