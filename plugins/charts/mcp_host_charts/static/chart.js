// Draws a Vega chart. With `ast`, Vega interprets its expressions and needs no eval.

const DARK = { text: "#e3e7e5", line: "#3a413f" };
const WIDEST = 960;
const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
const picture = Object.assign(document.createElement("div"), { className: "picture", role: "img" });
let [chart, drawn, drawing] = [null, null, Promise.resolve()];

const warningsOf = ({ warnings = [] }) =>
  warnings.map((textContent) =>
    Object.assign(document.createElement("p"), { className: "warning", textContent }),
  );

async function showChart(given) {
  chart = given;
  picture.ariaLabel = chart.title;
  await redraw();
  document.querySelector("main").replaceChildren(picture, ...warningsOf(chart), tip);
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
    rule: { stroke: DARK.text },
    text: { ...config.text, fill: DARK.text },
  };
}

/** One drawing at a time, or a slow one would replace a later one. */
const redraw = () => (drawing = drawing.then(draw, draw));

async function draw() {
  if (!chart) return;
  drawn?.finalize();
  const room = Math.min(WIDEST, document.querySelector("main").clientWidth);
  const { spec } = chart.layouts.find((layout) => layout.room <= room) ?? chart.layouts.at(-1);
  const look = { background: "transparent", config: themed(spec.config) };
  const fitted = { ...spec, ...look, data: chart.data, width: Math.max(spec.width, room) };
  const options = { mode: "vega", ast: true, actions: false, renderer: "svg", tooltip: showTip };
  drawn = await vegaEmbed(picture, structuredClone(fitted), options);
}

let knownWidth = innerWidth;
addEventListener("resize", () => {
  if (knownWidth !== innerWidth) redraw();
  knownWidth = innerWidth;
});
