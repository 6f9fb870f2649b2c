// A panel for each parameter: the times at each of its values.
"use strict";

function drawEffect(panel, study, parameter, y) {
  const chart = addChart(panel, {
    x: bandScale(parameter.levels.map((level) => level.label)),
    y,
    yTitle: study.hasWork ? "time / work (log)" : "time (log)",
    height: 130,
    description: `${study.scoreName} by the value of ${parameter.name}`,
  });
  const half = Math.min((0.32 * (chart.right - chart.left)) / parameter.levels.length, 14);
  parameter.levels.forEach(({label, scores}, level) => {
    const x = chart.x(level);
    if (!scores.length) {
      chart.draw(
        svg("text", {x, y: chart.bottom - 6, "text-anchor": "middle"}, "×", tooltip(`${label}: all failed`)));
      return;
    }
    const [best, low, median, high] = [0, 0.25, 0.5, 0.75].map((share) => quantile(scores, share));
    const times = `best ${formatTime(best)}, median ${formatTime(median)}`;
    const wins = level === parameter.levelOf(0);
    chart.draw(svg(
      "g",
      {},
      tooltip(`${parameter.name}=${label}: ${times}, ${counted(scores.length, "configuration")}`),
      svg("path", {class: "curve cloud", d: `M${x} ${chart.y(best)}V${chart.y(low)}`}),
      svg("path", {
        class: "solid cloud",
        d: `M${x - half} ${chart.y(low)}V${chart.y(high)}h${2 * half}V${chart.y(low)}z`
      }),
      svg("path", {class: "curve plain", d: `M${x - half} ${chart.y(median)}h${2 * half}`}),
      mark(wins ? "diamond" : "circle", wins ? "best" : "main", x, chart.y(best)),
      ));
  });
}

function showEffects(parent, study) {
  if (!study.varying.length) return add(parent, note("No parameter was tried at more than one value."));
  const panels = study.byEffect.map(
    (parameter) => html("figure", {},
      html("figcaption", {}, html("strong", {class: "value"}, parameter.name),
        html("span", {class: "muted"}, `explains ${Math.round(100 * parameter.effect)}%`))));
  const fixed = study.parameters.filter((parameter) => parameter.values.length === 1);
  add(
    parent,
    legend([
      ["circle", "main", "best with this value"], ["diamond", "best", "the winner's value"],
      ["dash", "plain", "median"], ["square", "cloud", "middle half"]
    ]),
    html("div", {class: "panels"}, panels),
    note(`“Explains” is the share of the variance of log ${study.scoreName} `,
      "that the parameter accounts for by itself. It describes the configurations that were measured, ",
      "and a guided search measures mostly good ones."),
    fixed.length > 0 && note("Never varied: ", code(describeRow(fixed, 0))),
  );
  const tops = study.varying.flatMap(({levels}) => levels.map(({scores}) => quantile(scores, 0.75) ?? 0));
  const y = timeScale(study.sortedScores[0], Math.max(...tops));
  study.byEffect.forEach((parameter, index) => drawEffect(panels[index], study, parameter, y));
}
