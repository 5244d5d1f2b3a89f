// Draws a Vega-Lite chart. With `ast`, Vega interprets its expressions and needs no eval.

const DARK = { text: "#e3e7e5", line: "#3a413f" };
const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
const picture = document.createElement("div");
let [spec, drawn, drawing] = [null, null, Promise.resolve()];

function showChart(shown) {
  spec = shown.spec;
  const warnings = (shown.warnings ?? []).map((textContent) =>
    Object.assign(document.createElement("p"), { className: "warning", textContent }),
  );
  document.querySelector("main").replaceChildren(picture, ...warnings, tip);
  return redraw();
}

function showTip(_handler, event, _item, text) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 12, innerHeight - tip.offsetHeight))}px`;
}

function themed(config) {
  if (document.documentElement.style.colorScheme !== "dark") return config;
  const text = { labelColor: DARK.text, titleColor: DARK.text };
  const lines = { gridColor: DARK.line, domainColor: DARK.line, tickColor: DARK.line };
  return {
    ...config,
    axis: { ...config.axis, ...text, ...lines },
    legend: { ...config.legend, ...text },
    title: { ...config.title, color: DARK.text, subtitleColor: DARK.text },
    rule: { color: DARK.text },
  };
}

/** One drawing at a time, or a slow one would replace a later one. */
const redraw = () => (drawing = drawing.then(draw, draw));

async function draw() {
  if (!spec) return;
  drawn?.finalize();
  const width = Math.max(320, Math.min(spec.width, document.querySelector("main").clientWidth));
  const fitted = { ...spec, width, background: "transparent", config: themed(spec.config) };
  const options = { ast: true, actions: false, renderer: "svg", tooltip: showTip };
  drawn = await vegaEmbed(picture, structuredClone(fitted), options);
}

let knownWidth = innerWidth;
addEventListener("resize", () => {
  if (knownWidth !== innerWidth) redraw();
  knownWidth = innerWidth;
});
