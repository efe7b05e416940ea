// Draws each chart when it nears the screen, since a report may hold a dozen.

const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d"],
};

export function drawCharts(root, onPick = () => {}) {
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (!isIntersecting) continue;
        observer.unobserve(target);
        draw(target, onPick);
      }
    },
    { rootMargin: "600px" },
  );
  root.querySelectorAll("[data-chart]").forEach((chart) => observer.observe(chart));
}

async function draw(chart, onPick) {
  const { data, layout } = JSON.parse(chart.querySelector("script").textContent);
  await Plotly.newPlot(chart, data, layout, CONFIG);
  chart.on("plotly_click", ({ points: [point] }) => point.customdata && onPick(point.customdata));
}
