// Draws a pool's history.

const chartSpans = [2, 4, 10, 14].map((minutes) => minutes * 60);

// A round, even number, so that the middle grid line is a whole one too.
function chartTop(highest) {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(highest / 2)));
  return Math.max(2, Math.ceil(highest / step) * step);
}

function drawChart(chart, points) {
  const oldest = points[0]?.secondsAgo ?? 0;
  const width = chartSpans.find((seconds) => seconds >= oldest) ?? chartSpans.at(-1);
  const shown = points.filter((_, i) => (points[i + 1]?.secondsAgo ?? 0) < width);
  const top = chartTop(Math.max(0, ...shown.flatMap((point) => [point.target, point.running])));
  const x = (point) => Math.max(0, 1 - point.secondsAgo / width);
  const steps = (key) =>
    shown.map((point, i) => `${i ? `H${x(point)}V` : `M${x(point)} `}${1 - point[key] / top}`).join("");
  const draw = (name, path) => chart.querySelector(name).setAttribute("d", shown.length ? path() : "");

  draw(".target", () => `${steps("target")}H1`);
  draw(".running", () => `${steps("running")}H1`);
  draw(".area", () => `${steps("running")}H1V1H${x(shown[0])}Z`);
  setText(chart.querySelector(".top"), number(top));
  setText(chart.querySelector(".half"), number(top / 2));
  setText(chart.querySelector(".start"), `${width / 60} min ago`);
  setText(chart.querySelector(".middle"), `${width / 120} min ago`);
}
