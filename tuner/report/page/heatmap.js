// The best time for each pair of values of two parameters.
"use strict";

// From fast to slow. Lightness falls all the way, so the order does not depend on hue.
const HEAT_STOPS = [[253, 231, 92], [122, 199, 120], [42, 145, 140], [52, 88, 140], [52, 26, 92]];

const hasHeatmap = (study) => study.varying.length > 1;

function heatColour(share) {
  const place = Math.min(Math.max(share, 0), 1) * (HEAT_STOPS.length - 1);
  const stop = Math.min(Math.floor(place), HEAT_STOPS.length - 2);
  const mix = (from, channel) => Math.round(from + (place - stop) * (HEAT_STOPS[stop + 1][channel] - from));
  return `rgb(${HEAT_STOPS[stop].map(mix)})`;
}

function heatLegend(worst) {
  const steps = range(24).map(
    (step) => svg("rect", {x: 5 * step, y: 2, width: 5.5, height: 10, fill: heatColour(step / 23)}));
  return html("div", {class: "legend"},
    html("span", {}, "1× ", svg("svg", {width: 121, height: 14, "aria-hidden": true}, steps),
      `${formatRatio(worst)} the winner's`),
    html("span", {}, "crossed: all failed"), html("span", {}, "blank: not measured"));
}

function drawHeatmap(parent, study, across, up) {
  const [columns, rows] = [across.levels.length, up.levels.length];
  const cells = new Array(columns * rows); // a slowdown; Infinity where all failed
  for (let row = 0; row < study.count; row++) {
    const cell = up.levelOf(row) * columns + across.levelOf(row);
    cells[cell] =
      Math.min(cells[cell] ?? Infinity, row < study.ranked ? study.behind(study.score[row]) : Infinity);
  }
  const worst = Math.max(1.01, ...cells.filter(Number.isFinite));
  const chart = addChart(parent, {
    x: bandScale(across.levels.map((level) => level.label)),
    xTitle: across.name,
    y: bandScale(up.levels.map((level) => level.label)),
    yTitle: up.name,
    width: Math.min(parent.clientWidth, Math.max(560, 64 * columns)),
    description: `The best ${study.scoreName} by ${across.name} and ${up.name}, ` +
      `relative to the ${study.referenceName}`,
  });
  const [width, height] = [(chart.right - chart.left) / columns, (chart.bottom - chart.top) / rows];
  const box = (column, row) =>
    ({x: chart.x(column) - width / 2, y: chart.y(row) - height / 2, width, height});
  cells.forEach((slowdown, cell) => {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    const share = Math.log(slowdown) / Math.log(worst);
    const place = `${across.name}=${across.levels[column].label}, ${up.name}=${up.levels[row].label}`;
    const middle = {x: chart.x(column), y: chart.y(row) + 4, "text-anchor": "middle"};
    if (slowdown === Infinity) {
      chart.draw(svg("rect", {class: "cell vacant", ...box(column, row)}, tooltip(`${place}: all failed`)),
        svg("text", middle, "×"));
      return;
    }
    const label = slowdown < 9.95 ? slowdown.toFixed(width > 36 ? 2 : 1) : formatShort(Math.round(slowdown));
    chart.draw(
      svg("rect", {class: "cell", fill: heatColour(share), ...box(column, row)},
        tooltip(
          `${place}: ${formatTime(slowdown * study.score[study.reference])}, ${formatRatio(slowdown)}`)),
      width > 22 && svg("text", {class: share < 0.5 ? "on-light" : "on-dark", ...middle}, label),
    );
  });
  const outlined = box(across.levelOf(study.reference), up.levelOf(study.reference));
  chart.draw(svg("rect", {class: "outline", ...outlined}));
  add(parent, heatLegend(worst));
}

function showHeatmap(parent, study) {
  const choices = study.byEffect;
  if (!hasHeatmap(study)) return add(parent, note("A heat map needs two parameters that were varied."));
  const chosen = (study.heatmapAxes ??= [0, 1]); // kept when the page is resized
  const plot = html("div");
  const menus = ["Across", "Up"].map((name, axis) => menu(name, choices.map((parameter) => parameter.name),
                                       chosen[axis], (index) => choose(axis, index)));
  function choose(axis, index) {
    if (index === chosen[1 - axis]) menus[1 - axis].selectedIndex = chosen[1 - axis] = chosen[axis];
    chosen[axis] = index;
    plot.replaceChildren();
    drawHeatmap(plot, study, choices[chosen[0]], choices[chosen[1]]);
  }
  add(
    parent,
    paragraph(`The best ${study.scoreName} for each pair of values, `,
      `over the ${study.referenceName}'s (outlined).`),
    html("div", {class: "controls"}, menus[0], "against", menus[1]),
    plot,
  );
  choose(0, chosen[0]);
}
