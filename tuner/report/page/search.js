// How the search went: the best time so far, the spread of all times, and where its own time went.
"use strict";

const NEAR = 1.05;

// The rows that were better than all before them, in the order of their evaluation.
function improvements(study) {
  const steps = [];
  for (const row of study.byScore) {
    const last = steps.at(-1);
    if (last !== undefined && study.evaluation[row] > study.evaluation[last]) continue;
    if (study.score[row] === study.score[last]) steps.pop();
    steps.push(row);
  }
  return steps.reverse();
}

function showProgress(parent, study) {
  const numberOf = (row) => study.evaluation[row] + 1;
  const steps = improvements(study);
  const near = steps.find((row) => study.behind(study.score[row]) <= NEAR);
  add(parent,
    paragraph(
      `The ${study.referenceName} came at evaluation `,
      strong(formatCount(numberOf(study.reference))),
      ` of ${formatCount(study.count)}`,
      numberOf(near) < numberOf(study.reference) &&
        ["; the search was within 5% of it from evaluation ", strong(formatCount(numberOf(near)))],
      ".",
      ));
  const chart = addChart(parent, {
    x: countScale(study.count),
    xTitle: "evaluations",
    y: scoreScale(study),
    yTitle: `${study.scoreName} (log scale)`,
    description: `The best ${study.scoreName} so far, against the number of evaluations`,
  });
  const [xOf, yOf] = [(row) => chart.x(numberOf(row)), (row) => chart.y(study.score[row])];
  const stairs = steps.flatMap((row, index) => [[xOf(row), yOf(row)],
                                 [index + 1 < steps.length ? xOf(steps[index + 1]) : chart.right, yOf(row)],
  ]);
  const baseline = study.baselineScore && chart.y(study.baselineScore);
  chart.draw(
    cloud(study.ranked, xOf, yOf),
    baseline &&
      [
        svg("path", {class: "dashed plain", d: `M${chart.left} ${baseline}H${chart.right}`}),
        chartLabel(chart, "plain", chart.right, baseline - 5, study.baselineName),
      ],
    curve("main", stairs),
    mark("diamond", "best", xOf(0), yOf(0), `winner: ${formatTime(study.score[0])}`),
  );
  add(parent, legend([
    ["square", "cloud", "a configuration"], ["dash", "main", "best so far"], ["diamond", "best", "winner"]
  ]));
}

function showSpread(parent, study) {
  const sorted = study.sortedScores;
  const near = sorted.filter((score) => study.behind(score) <= NEAR).length;
  add(parent,
    paragraph(
      strong(formatCount(near)),
      ` of ${formatCount(study.ranked)} ${near === 1 ? "is" : "are"} `,
      `within 5% of the ${study.referenceName}. The median takes `,
      strong(formatRatio(study.behind(quantile(sorted, 0.5)))),
      " as long, and the slowest ",
      strong(formatRatio(study.behind(sorted.at(-1)))),
      ".",
      ));
  const x = scoreScale(study);
  const bins = new Array(Math.min(Math.max(Math.ceil(2 * Math.sqrt(study.ranked)), 15), 50)).fill(0);
  for (const score of sorted) bins[Math.floor(x(score) * bins.length)]++;
  const chart = addChart(parent, {
    x,
    xTitle: `${study.scoreName} (log scale)`,
    y: countScale(1.15 * Math.max(...bins)),
    yTitle: "configurations",
    description: `A histogram of ${study.scoreName}`,
  });
  const bar = (count, bin) => {
    const [from, to] = [x.invert(bin / bins.length), x.invert((bin + 1) / bins.length)];
    const height = Math.max(chart.bottom - chart.y(count), 1.5);
    return count > 0 &&
      svg(
        "rect",
        {
          class: "solid main",
          x: chart.x(from),
          width: 0.9 * (chart.x(to) - chart.x(from)),
          y: chart.bottom - height,
          height
        },
        tooltip(`${formatCount(count)} from ${formatTime(from, 3)} to ${formatTime(to, 3)}`),
      );
  };
  const rule = (colour, score, name, drop) => score && [
    svg("path", {class: `dashed ${colour}`, d: `M${chart.x(score)} ${chart.top}V${chart.bottom}`}),
    chartLabel(chart, colour, chart.x(score), chart.top + drop, name),
  ];
  chart.draw(bins.map(bar), rule("plain", study.baselineScore, study.baselineName, 24),
    rule("best", study.score[0], "winner", 10));
}

const ACTIVITIES = {
  compile: "loading code, or waiting for a compiler",
  verify: "making data, checking outputs, audits",
  time: "timing",
  search: "waiting for the solver or the strategy",
  waiting: "workers starting, the database, and the rest",
};

function showTimeSpent(parent, study) {
  const total = Object.values(study.spent).reduce((sum, seconds) => sum + seconds);
  parent.parentNode.hidden = total === 0; // as for imported results
  if (total === 0) return;
  const rows = Object.entries(study.spent)
                 .map(([name, seconds]) => html("tr", {}, html("th", {scope: "row"}, name),
                        html("td", {}, formatTime(1000 * seconds, 3)),
                        html("td", {}, meter(seconds / total), " ", formatShare(seconds / total)),
                        html("td", {class: "muted wraps"}, ACTIVITIES[name])));
  add(parent,
    paragraph("Tuning took ", strong(formatTime(1000 * total, 3)), ", and the device was busy for ",
      strong(formatShare(Math.min(study.busy / total, 1))), " of that."),
    html("table", {}, html("tbody", {}, rows)));
}
