// The inspector's own server. Each answer is lines of JSON.

import { parse } from "./json.js";

const STOPPED = "The inspector has stopped. Start it again with `mcp-host inspect`.";

/** Move the token out of the address, where it would be shared, to where every tab finds it. */
export function takeToken() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (token) {
    localStorage.setItem("token", token);
    history.replaceState(null, "", "/");
  }
  return Boolean(token);
}

async function* lines(action, given = {}, signal = undefined) {
  try {
    yield* fetchLines(action, given, signal);
  } catch (error) {
    throw error instanceof TypeError ? new Error(STOPPED) : error;
  }
  throw new Error(STOPPED);
}

async function* fetchLines(action, given, signal) {
  const response = await fetch(`/api/${action}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${localStorage.getItem("token")}` },
    body: JSON.stringify(given),
    signal,
  });
  if (!response.ok) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const whole = (rest + chunk.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => parse(line));
  }
}

/** Aborting `signal` cancels the work on the MCP server too. */
export async function ask(action, given, { signal, onProgress } = {}) {
  for await (const line of lines(action, given, signal)) {
    if ("error" in line) throw new Error(line.error);
    if ("result" in line) return line.result;
    onProgress?.(line.progress);
  }
}
