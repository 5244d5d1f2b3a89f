// A widget's side of MCP Apps: JSON-RPC with the page that frames it.

const META_KEY = "mcp-host/charts";
const waiting = new Map();
let lastId = 0;

const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

const request = (method, params) =>
  new Promise((resolve, reject) => {
    waiting.set(++lastId, { resolve, reject });
    send({ id: lastId, method, params });
  });

const textsOf = (result) =>
  (result.content ?? []).filter(({ type }) => type === "text").map(({ text }) => text);

/** What a tool gave for its widget. Unlike the result that is shown, such a call always has it. */
async function fetchData(name, given) {
  const result = await request("tools/call", { name, arguments: given });
  if (result.isError) throw new Error(textsOf(result)[0]);
  if (!result._meta?.[META_KEY]) throw new Error("This client did not pass on the data to show.");
  return result._meta[META_KEY];
}

/** Some clients give a widget only a result's `content`, where one text is its data as JSON. */
function dataOf(result) {
  const json = textsOf(result).find((text) => text.startsWith("{"));
  return result.structuredContent ?? JSON.parse(json ?? "{}");
}

/** `show` gets the result, and the arguments of its call. */
async function connect(show, onTheme = () => {}) {
  let given;
  function follow({ theme } = {}) {
    if (!theme) return;
    document.documentElement.style.colorScheme = theme;
    onTheme();
  }
  async function showResult(result) {
    try {
      if (result.isError) throw new Error(textsOf(result)[0]);
      await show(result, given);
    } catch (error) {
      document.querySelector("main").textContent = error.message;
    }
  }
  addEventListener("message", ({ source, data: { id, method, params, result, error } }) => {
    if (source !== parent) return;
    if (method === "ui/notifications/tool-result") showResult(params);
    else if (method === "ui/notifications/tool-input") given = params.arguments;
    else if (method === "ui/notifications/host-context-changed") follow(params);
    else if (method && id !== undefined) send({ id, result: {} }); // a ping, or a teardown
    else if (error) waiting.get(id)?.reject(new Error(error.message));
    else waiting.get(id)?.resolve(result);
  });
  const { hostContext } = await request("ui/initialize", {
    appInfo: { name: "mcp-host-charts", version: "1" },
    appCapabilities: {},
    protocolVersion: "2026-01-26",
  });
  follow(hostContext);
  send({ method: "ui/notifications/initialized" });
  new ResizeObserver(() => {
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    send({ method: "ui/notifications/size-changed", params: { height } });
  }).observe(document.body);
}
