// Renders each [data-figure] with plotly.js when it approaches the viewport.

const PLOTLY_CONFIG = {
  responsive: true,
  displayModeBar: false,
  showSendToCloud: false,
  showTips: false,
  typesetMath: false,
};

function loadResource(tag, attributes) {
  return new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement(tag), attributes, { onload, onerror })),
  );
}

// The content security policy blocks the <style> that plotly.js would add. If a style sheet with this id
// exists, plotly.js inserts its rules there.
await loadResource("link", {
  id: "plotly.js-style-global",
  rel: "stylesheet",
  href: "/static/css/figures.css",
});
await loadResource("script", { src: "/vendor/plotly.js" });

const viewportObserver = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => renderFigure(entry.target)),
  { rootMargin: "1500px" },
);

function renderFigure(container) {
  viewportObserver.unobserve(container);
  const { data, layout } = JSON.parse(container.dataset.figure);
  container.replaceChildren();
  Plotly.newPlot(container, data, layout, PLOTLY_CONFIG);
}

for (const container of document.querySelectorAll("[data-figure]")) viewportObserver.observe(container);

// A figure that shows one series at a time stores the x-axis of each series in `layout.meta`.
for (const select of document.querySelectorAll("select[data-series]")) {
  select.addEventListener("change", () => {
    const container = select.closest("div").querySelector("[data-figure]");
    const { selectedIndex } = select;
    const visible = container.data.map((_, index) => index === selectedIndex);
    Plotly.update(container, { visible }, { xaxis: structuredClone(container.layout.meta[selectedIndex]) });
  });
}
