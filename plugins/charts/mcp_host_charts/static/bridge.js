// A widget's side of MCP Apps: JSON-RPC with the page that frames it.

const waiting = new Map();
let lastId = 0;

const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

const request = (method, params) =>
  new Promise((resolve, reject) => {
    waiting.set(++lastId, { resolve, reject });
    send({ id: lastId, method, params });
  });

/** A result's `_meta`, which holds what to show. Throws if there is none. */
function shownBy(result) {
  const shown = result._meta?.["mcp-host/charts"];
  if (shown) return shown;
  const text = result.content?.find((block) => block.type === "text")?.text;
  throw new Error(result.isError ? text : "This client did not pass on the data to show.");
}

async function connect(show, onTheme = () => {}) {
  function follow({ theme } = {}) {
    if (!theme) return;
    document.documentElement.style.colorScheme = theme;
    onTheme();
  }
  async function showResult(result) {
    try {
      await show(shownBy(result));
    } catch (error) {
      document.querySelector("main").textContent = error.message;
    }
  }
  addEventListener("message", ({ source, data: { id, method, params, result, error } }) => {
    if (source !== parent) return;
    if (method === "ui/notifications/tool-result") showResult(params);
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
