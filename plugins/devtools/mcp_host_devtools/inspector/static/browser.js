// A list to filter beside the chosen item. What was typed and returned stays while you look around.

import { badge, fill, h } from "./dom.js";

export function browser(view, itemsOf) {
  const pages = new Map();
  const list = h("div.items");
  const detail = h("div.detail");
  const filter = h("input.filter", {
    type: "search",
    placeholder: `Filter ${view}`,
    ariaLabel: `Filter ${view}`,
    oninput: showList,
  });
  const element = h("div.browser", {}, h("aside", { onkeydown }, filter, list), detail);
  let [items, chosen] = [[], null];

  function showList() {
    const typed = filter.value.trim().toLowerCase();
    const has = (text) => text?.toLowerCase().includes(typed);
    const named = items.filter(({ key, group }) => has(key) || group === typed);
    const matches = named.length ? named : items.filter(({ source }) => has(source.description));
    const focused = list.contains(document.activeElement) && document.activeElement.hash;
    fill(
      list,
      matches.map((item, at) => [
        item.group && item.group !== matches[at - 1]?.group && h("h3", {}, item.group),
        h(
          item.absence ? "a.unserved" : "a",
          {
            href: `#${view}/${encodeURIComponent(item.key)}`,
            ariaCurrent: item === chosen ? "true" : null,
            title: item.key,
          },
          h("span", {}, item.key),
          item.absence && badge(item.absence),
        ),
      ]),
      items.length > 0 && !matches.length && h("p.empty", {}, "Nothing matches."),
    );
    [...list.children].find(({ hash }) => hash === focused)?.focus();
  }

  function onkeydown(event) {
    const links = [...list.querySelectorAll("a")];
    const at = links.indexOf(document.activeElement);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      (at + step < 0 ? filter : links[at + step])?.focus();
    } else if (event.key === "Enter" && links.length && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      history.pushState(null, "", links[Math.max(at, 0)].hash);
      dispatchEvent(new HashChangeEvent("hashchange"));
      detail.querySelector("form :is(input, select, textarea, summary, button)")?.focus();
    }
  }

  /** Built again only when the item itself has changed. */
  function pageOf(item) {
    const version = JSON.stringify(item.source);
    const old = pages.get(item.key);
    if (old?.version !== version) {
      pages.set(item.key, { version, page: h("article.stack", {}, item.render()) });
    }
    return pages.get(item.key).page;
  }

  return {
    element,
    update(catalog) {
      items = itemsOf(catalog);
      return items.filter(({ absence }) => !absence).length;
    },
    show(key) {
      const find = (wanted) => items.find((item) => item.key === wanted);
      chosen = key ? find(key) : (find(chosen?.key) ?? items[0]);
      element.classList.toggle("opened", Boolean(find(key)) || !chosen);
      showList();
      list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
      const absent = key ? `"${key}" among its ${view}` : view;
      const page = chosen ? pageOf(chosen) : h("p.empty", {}, `This server has no ${absent}.`);
      if (!page.isConnected) {
        fill(detail, items.length > 0 && h("a.back", { href: `#${view}` }, `← All ${view}`), page);
        detail.scrollTop = 0;
      }
    },
  };
}
