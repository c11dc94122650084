"use strict";

const darkTheme = matchMedia("(prefers-color-scheme: dark)");
const pageData = (name) => JSON.parse(document.getElementById(`${name}-data`).textContent);
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const element = (tag, text = "") => Object.assign(document.createElement(tag), { textContent: text });

function drawCharts() {
  const figures = pageData("figures");
  const axis = { gridcolor: themed("line"), linecolor: themed("line"), zeroline: false, automargin: true };
  const template = {
    layout: {
      font: { family: themed("font"), size: 12, color: themed("muted") },
      paper_bgcolor: themed("card"),
      plot_bgcolor: themed("card"),
      margin: { l: 8, r: 12, t: 16, b: 8 },
      xaxis: { ...axis, showgrid: false, showline: true, title: { standoff: 10, font: { size: 12 } }, exponentformat: "none" },
      yaxis: { ...axis, title: { standoff: 10, font: { size: 12 } }, separatethousands: true, ticklabelstandoff: 4 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal", tracegroupgap: 0, font: { color: themed("ink") } },
      hovermode: "x unified",
      hoverlabel: { bgcolor: themed("card"), bordercolor: themed("line"), font: { color: themed("ink") }, namelength: 40 },
      barcornerradius: 3,
    },
  };
  for (const holder of document.querySelectorAll("[data-chart]")) {
    const { data, layout } = figures[holder.dataset.chart];
    Plotly.react(holder, data, { ...layout, template }, { responsive: true, displayModeBar: false });
  }
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (a, b) =>
    a.dataset.value && b.dataset.value
      ? a.dataset.value - b.dataset.value
      : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[heading.cellIndex], b.cells[heading.cellIndex])));
}

drawCharts();
darkTheme.addEventListener("change", drawCharts);
for (const heading of document.querySelectorAll(".sortable th")) heading.addEventListener("click", () => sortBy(heading));
