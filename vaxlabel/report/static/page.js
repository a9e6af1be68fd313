// Draws each chart at the width that it has, once it is in the open, and saves it on request.

const config = JSON.parse(document.getElementById("chart-config").textContent);
const drawn = new WeakMap();
const NARROW = 520;

function fitted(spec, width) {
  const legend = { ...config.legend, columns: width < NARROW ? 3 : 0 };
  const base = { ...spec, config: { ...config, legend } };
  if (!spec.facet) return { ...base, width, autosize: { type: "fit-x", contains: "padding" } };
  const { leastPanelWidth, axisWidth = 58 } = spec.usermeta;
  const most = Math.min(spec.columns ?? Infinity, spec.facet.sort.length);
  const columns = Math.max(1, Math.min(most, Math.floor(width / leastPanelWidth)));
  const panel = (width - 10 - (columns - 1) * config.facet.spacing) / columns - axisWidth;
  return { ...base, columns, spec: { ...spec.spec, width: Math.floor(panel) } };
}

async function draw(figure) {
  const drawing = figure.querySelector(".drawing");
  if (figure.closest("details:not([open])")) return;
  const width = drawing.clientWidth;
  if (!width || drawn.get(figure)?.width === width) return;
  const spec = fitted(JSON.parse(figure.querySelector("script").textContent), width);
  drawn.get(figure)?.finalize();
  // `ast` interprets expressions, since the page's security policy forbids compiling them.
  const chart = await vegaEmbed(drawing, spec, { actions: false, ast: true, renderer: "svg", defaultStyle: false });
  drawn.set(figure, { ...chart, width });
  figure.classList.add("drawn");
}

let queue = Promise.resolve();

function drawCharts(root = document) {
  for (const figure of root.querySelectorAll("figure.chart")) {
    const pause = () => new Promise((resume) => setTimeout(resume));
    queue = queue.then(() => draw(figure).then(pause)).catch(reportError);
  }
  return queue;
}

function forgetCharts(root) {
  for (const figure of root.querySelectorAll("figure.chart")) drawn.get(figure)?.finalize();
}

document.addEventListener("click", async ({ target }) => {
  const format = target.dataset?.format;
  if (!format) return;
  const figure = target.closest("figure");
  const link = document.createElement("a");
  link.href = await drawn.get(figure).view.toImageURL(format, format === "png" ? 2 : 1);
  link.download = `${figure.dataset.name}.${format}`;
  link.click();
});
document.addEventListener("toggle", ({ target }) => drawCharts(target), true);
addEventListener("resize", () => drawCharts());

Object.assign(window, { drawCharts, forgetCharts });
drawCharts();
