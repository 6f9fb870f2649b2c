// Time against another metric, and the configurations that no other beats in both.
"use strict";

// A metric that is the same everywhere leaves nothing to choose.
function tradedMetrics(study) {
  return study.metrics.filter(({values}) => {
    const first = values.find((value) => value !== null);
    return values.some((value) => value !== null && value !== first);
  });
}

// The fastest first. Of rows that are equal in both, only the first in the ranking is on it.
function paretoFront(study, rows, cost) {
  const front = [];
  for (const row of [...rows].sort((a, b) => study.score[a] - study.score[b] || cost(a) - cost(b) || a - b))
    if (!front.length || cost(row) < cost(front.at(-1))) front.push(row);
  return front;
}

// Logarithmic unless a value is negative. A 0, such as an exact result's error, has a place below the rest.
function metricScale(values) {
  const sorted = Float64Array.from(values).sort();
  const [low, high] = [sorted[0], sorted.at(-1)];
  if (low < 0) {
    const [start, span] = [low - 0.05 * (high - low), 1.1 * (high - low)];
    const linear = (value) => (value - start) / span;
    linear.ticks = (most) => linearTicks(start, start + span, most).map((x) => [linear(x), formatMetric(x)]);
    return linear;
  }
  const log = logScale(sorted.find((value) => value > 0), high, formatMetric);
  const floor = low > 0 ? 0 : 0.14;
  const lift = (share) => floor + (1 - floor) * share;
  const scale = (value) => (value > 0 ? lift(log(value)) : 0.04);
  scale.ticks = (most) => [...(floor ? [[scale(0), "0"]] : []),
    ...log.ticks(most).map(([share, label]) => [lift(share), label])];
  scale.isLog = true;
  return scale;
}

const metricTitle = ({name, unit}) => (unit ? `${name}, ${unit}` : name);

function drawFront(parent, study, metric, rows, front) {
  const scores = Float64Array.from(rows, (row) => study.score[row]).sort();
  const y = metricScale(rows.map((row) => metric.values[row]));
  const chart = addChart(parent, {
    x: timeScale(scores[0], scores.at(-1)),
    xTitle: `${study.scoreName} (log scale)`,
    y,
    yTitle: `${metricTitle(metric)}${y.isLog ? " (log scale)" : ""}`,
    height: 290,
    description: `${metric.name} against ${study.scoreName}, with the Pareto front`,
  });
  const place = (row) => [chart.x(study.score[row]), chart.y(metric.values[row])];
  const point = (row, shape, colour) => mark(shape, colour, ...place(row),
    `${describeRow(study.varying, row)}: ${formatTime(study.score[row])}, ` +
      `${metric.name} ${formatMetric(metric.values[row])}`);
  const stairs = front.flatMap(
    (row, index) => (index ? [[place(row)[0], place(front[index - 1])[1]], place(row)] : [place(row)]));
  const hasWinner = study.hasWinner && metric.values[0] !== null;
  chart.draw(
    cloud(rows.length, (index) => place(rows[index])[0], (index) => place(rows[index])[1]),
    curve("main", stairs),
    front.map((row) => point(row, "circle", "main")),
    hasWinner && point(0, "diamond", "best"),
  );
  add(parent, legend([
    ...(hasWinner ? [["diamond", "best", "winner"]] : []),
    ["circle", "main", "on the front"],
    ["square", "cloud", "the others"],
  ]));
}

function frontTable(study, metric, front) {
  const columns = [
    {name: study.scoreName, key: (row) => study.score[row], show: (row) => formatTime(study.score[row])},
    ...[metric, ...tradedMetrics(study).filter((other) => other !== metric)].map(metricColumn),
    ...requirementColumns(study),
    ...parameterColumns(study),
  ];
  const table = pagedTable("The Pareto front", columns, (row) => row === 0 && study.hasWinner);
  table.showRows(front);
  return table.element;
}

function showPareto(parent, study) {
  const metrics = tradedMetrics(study);
  parent.parentNode.hidden = !metrics.length;
  if (!metrics.length) return;
  const named = (text) => metrics.find(({name}) => new RegExp(`\\b${name}(_j)?\\b`).test(text));
  study.traded ??= named(report.objective) ?? named(report.require) ?? metrics[0];
  const body = html("div");
  const direction = menu("Which is better", ["lower is better", "higher is better"], 0, (index) => {
    study.traded.higherIsBetter = index === 1;
    draw();
  });
  const chooser = menu("Metric", metrics.map(metricTitle), metrics.indexOf(study.traded), (index) => {
    study.traded = metrics[index];
    draw();
  });
  function draw() {
    const metric = study.traded, sign = metric.higherIsBetter ? -1 : 1;
    const rows = range(study.ranked).filter((row) => metric.values[row] !== null);
    const front = paretoFront(study, rows, (row) => sign * metric.values[row]);
    direction.selectedIndex = Number(metric.higherIsBetter);
    body.replaceChildren(paragraph(strong(formatCount(front.length)),
      ` of ${counted(rows.length, "configuration")} ${front.length === 1 ? "is" : "are"} on the front: `,
      `nothing beats them in ${study.scoreName} or ${metric.name} without losing in the other.`));
    drawFront(body, study, metric, rows, front);
    add(body, frontTable(study, metric, front),
      rows.length < study.ranked &&
        note(`Left out: ${counted(study.ranked - rows.length, "correct configuration")} `,
          `with no value for ${metric.name}.`));
  }
  add(parent, html("div", {class: "controls"}, chooser, direction), body);
  draw();
}
