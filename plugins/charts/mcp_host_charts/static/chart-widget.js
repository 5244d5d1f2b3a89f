// The widget of create_chart. It fetches the drawing, and shows the picture until then, or instead.

async function fetchDrawing(key) {
  let [packed, length] = ["", 1];
  while (packed.length < length) {
    const next = await fetchData("fetch_chart", { key, offset: packed.length });
    [packed, length] = [packed + next.part, next.length];
  }
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function showResult(result) {
  const image = result.content?.find(({ type }) => type === "image");
  const data = dataOf(result);
  if (image) {
    const src = `data:${image.mimeType};base64,${image.data}`;
    const still = Object.assign(document.createElement("img"), { src, alt: "The chart" });
    document.querySelector("main").replaceChildren(still, ...warningsOf(data));
  }
  try {
    await showChart(await fetchDrawing(data.widget_key));
  } catch (error) {
    if (!image) throw error;
  }
}

connect(showResult, redraw);
