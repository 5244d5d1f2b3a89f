// Ties the views to the address, the keyboard and the server's events.

import { ask, takeToken } from "./api.js";
import { browser } from "./browser.js";
import { fill, h, prose } from "./dom.js";
import { prompts, resources, tools } from "./items.js";
import { log } from "./log.js";
import { overview } from "./overview.js";
import { showQuestions } from "./questions.js";

const POLL_MILLISECONDS = 300;

const $ = (selector) => document.querySelector(selector);
const views = {
  overview: overview(),
  tools: browser("tools", tools),
  resources: browser("resources", resources),
  prompts: browser("prompts", prompts),
  log: log(),
};
const counts = {};
let [loaded, refreshing, stale] = [false, false, false];
let refusedEdit = "";

function route() {
  const [, wanted, key = ""] = location.hash.match(/^#(\w+)(?:\/(.*))?/) ?? [];
  const current = Object.hasOwn(views, wanted) ? wanted : "overview";
  for (const tab of $("#tabs").children) {
    const name = tab.hash.slice(1);
    tab.ariaCurrent = name === current ? "page" : null;
    tab.lastChild.textContent = counts[name] ?? "";
  }
  const view = views[current];
  if (!view.element.isConnected) fill($("#view"), view.element);
  if (loaded) view.show?.(decodeURIComponent(key));
}

function complain(message) {
  fill($("#problem"), prose(message)).hidden = !message;
}

function disconnect(error) {
  complain(error.message);
  views.overview.disconnect();
}

/** Notices come in bursts, so those that arrive during one fetch share the next. */
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    await ask("catalog")
      .then(show)
      .catch(disconnect);
  }
  refreshing = false;
}

function show(catalog) {
  const { name, title = name, version } = catalog.server;
  document.title = `${title} · Inspector`;
  $("#server").textContent = title;
  $("#version").textContent = version ?? "";
  for (const [key, view] of Object.entries(views)) counts[key] = view.update?.(catalog);
  loaded = true;
  complain(refusedEdit);
  route();
}

/** With --reload, an edit that was not taken up must not pass unseen. */
function record(entry) {
  views.log.add(entry);
  const [, verdict, refused] =
    entry.title.match(/^mcp-host dev: (Reloaded|(Not reloaded).*)/) ?? [];
  if (verdict) {
    refusedEdit = refused ? verdict : "";
    complain(refusedEdit);
  }
}

function takeNews(news, seen) {
  const isRestarted = news.launch !== seen.launch;
  views.log.keep(isRestarted ? [] : news.kept);
  news.changed.forEach(record);
  showQuestions(news.questions);
  if (isRestarted || news.catalog_revision !== seen.catalog_revision) refresh();
}

/** It outlives the inspector, which may be started again on the same port. */
async function follow() {
  let seen = {};
  while (true) {
    try {
      const news = await ask("news", { launch: seen.launch, revision: seen.revision });
      if (news) takeNews(news, seen);
      seen = news ?? seen;
    } catch (error) {
      disconnect(error);
      seen = {};
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

/** A key that is held down repeats, and each Enter could be a write. */
function ignoreHeldEnter(event) {
  if (event.key !== "Enter" || !event.repeat) return;
  event.preventDefault();
  event.stopPropagation();
}

function onKey(event) {
  if ($("dialog[open]") || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") $("#view form")?.requestSubmit();
  } else if (event.key === "Escape") {
    const cancel = $(".cancel:not([hidden])");
    if (cancel) cancel.click();
    else document.activeElement.blur();
  } else if (!event.target.matches("input, select, textarea")) {
    if (event.key === "?") $("#help").showModal();
    if (event.key === "/") focusFilter(event);
    if (/^\d$/.test(event.key)) $("#tabs").children[event.key - 1]?.click();
  }
}

function focusFilter(event) {
  event.preventDefault();
  if (!$(".filter")?.checkVisibility()) {
    history.pushState(null, "", $(".back")?.hash ?? "#tools");
    route();
  }
  $(".filter").select();
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = theme;
  localStorage.setItem("theme", theme);
  dispatchEvent(new Event("themechange"));
}

$("#theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((localStorage.getItem("theme") || system) === "dark" ? "light" : "dark");
};
$("#keys").onclick = () => $("#help").showModal();
$("#reconnect").onclick = () => ask("reconnect").then(refresh, (error) => complain(error.message));
addEventListener("keydown", ignoreHeldEnter, { capture: true });
addEventListener("keydown", onKey);
// Whoever comes back from fixing what hid a tool should see it.
addEventListener("focus", refresh);
addEventListener("hashchange", () => (takeToken() ? location.reload() : route()));

fill(
  $("#tabs"),
  Object.keys(views).map((name) =>
    h("a", { href: `#${name}` }, name[0].toUpperCase() + name.slice(1), h("span.count")),
  ),
);
setTheme(localStorage.getItem("theme") ?? "");
takeToken();
route();
follow();
