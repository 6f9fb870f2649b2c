// The winner against the default, and how much each of its values matters.
"use strict";

const BASELINE_NOTES = {
  first: "The default is unknown here or was not measured, so the winner is compared with the first " +
    "configuration tried. A sweep starts with its default.",
  median:
    "The default is unknown or was not measured, so the winner is compared with the median configuration.",
};

const LOWER_TIMES_NOTE = "Some times are below the winner's. The ranking comes from the final round, " +
  "which times the finalists together and takes precedence over single trials.";

const GOAL_NOTE = "The winner is not the fastest. The charts of times below compare with the fastest, " +
  "and take in every correct configuration.";

function headline(name, figure, detail) {
  return html("div", {}, html("dt", {}, name), html("dd", {class: "figure"}, figure), html("dd", {}, detail));
}

function describeTiming(study, {low, high, samples, work}) {
  const interval =
    samples > 1 ? `${formatTime(low)} to ${formatTime(high)}, ${counted(samples, "sample")}` : "as recorded";
  return study.hasWork ? `${interval}; work ${formatNumber(work, 6)}` : interval;
}

function headlines(study) {
  const {best, baseline, baselineName, baselineScore} = study;
  const failed = baselineScore === undefined;
  return html(
    "dl",
    { class: "figures" },
    headline(study.hasWinner ? "Winner" : "Fastest", formatTime(best.time), describeTiming(study, best)),
    study.objective.length > 0 &&
      headline(`Its ${shorten(report.objective, 24)}`, formatMetric(study.objective[0]),
        `the lowest of ${formatCount(study.meeting)}`),
    failed
      ? headline(capitalise(baselineName), "failed", study.statusOf(baseline.row))
      : [
          headline(capitalise(baselineName), formatTime(baseline.time), describeTiming(study, baseline)),
          headline("Speed-up", formatRatio(study.slowdown(baselineScore)),
            `over the ${baselineName}${study.hasWork ? ", per unit of work" : ""}`),
        ],
    headline("Configurations", formatCount(study.count), `${formatCount(study.count - study.ranked)} failed`),
  );
}

// The row of the best configuration that has another value of this parameter, or undefined.
function bestWithOtherValue(study, parameter) {
  const rows = study.objective.length ? range(study.meeting) : study.byScore;
  return rows.find((row) => !missesGoal(study, row) && parameter.codes[row] !== parameter.codes[0]);
}

const missesGoal = (study, row) => study.hasWinner && row >= study.meeting;

// Its objective, which may have any sign; or where that is time, its slowdown.
function describeRival(study, row) {
  if (missesGoal(study, row)) return html("span", {class: "muted"}, "does not qualify");
  return study.objective.length ? formatMetric(study.objective[row])
                                : formatSlowdown(study.slowdown(study.score[row]));
}

function describeUnmetGoal() {
  const lacks = [
    report.objective && `has a value for ${report.objective}`,
    report.require && `is known to meet ${report.require}`
  ];
  return `There is no winner: no correct configuration ${lacks.filter(Boolean).join(" and ")}. ` +
    "The page shows the fastest in its place.";
}

// The slowdown of the winner with the baseline's value of this one parameter.
function describeReverting(study, parameter) {
  const wanted = parameter.codes[study.baseline.row];
  if (wanted === parameter.codes[0]) return "";
  const row = parameter.codes.findIndex((own, found) => own === wanted &&
      study.varying.every((other) => other === parameter || other.codes[found] === other.codes[0]));
  if (row < 0) return html("span", {class: "muted"}, "not measured");
  return row < study.ranked ? describeRival(study, row) : `fails (${study.statusOf(row)})`;
}

function comparison(study) {
  const rivals = new Map(study.varying.map((parameter) => [parameter, bestWithOtherValue(study, parameter)]));
  const figures = study.objective.length ? study.objective : study.score;
  function cost(parameter) {
    const ratio = figures[rivals.get(parameter)] / figures[0];
    return ratio > 0 && Number.isFinite(ratio) ? ratio ** Math.sign(figures[0]) : 1;
  }
  const worst = Math.max(1.1, ...study.varying.map(cost));
  const differs = (parameter) => parameter.codes[0] !== parameter.codes[study.baseline.row];
  const columns = [
    {name: "parameter", class: "left value", show: (parameter) => parameter.name},
    {
      name: "winner",
      class: "value",
      show: (parameter) => html("span", {class: differs(parameter) ? "changed" : null}, valueAt(parameter, 0))
    },
    {name: study.baselineName, class: "value", show: (parameter) => valueAt(parameter, study.baseline.row)},
    {name: "undoing only this", show: (parameter) => describeReverting(study, parameter)},
    {
      name: "best with another value",
      show: (parameter) => rivals.get(parameter) !== undefined &&
        [
          describeRival(study, rivals.get(parameter)),
          meter(Math.max(Math.log(cost(parameter)), 0) / Math.log(worst)),
        ]
    },
  ];
  return plainTable("The winner's values", columns, [...study.varying].sort((a, b) => cost(b) - cost(a)));
}

function describeResources(study, {row, launches}) {
  const shape = (axes) =>
    axes.filter((length, axis) => axis === 0 || axes.slice(axis).some((x) => x > 1)).join("×");
  const {registers, shared, spill} = study.counts;
  const amounts = [[registers, "registers"], [shared, "bytes of shared memory"], [spill, "bytes spilled"]];
  return [
    launches.map((axes) => `grid ${shape(axes.slice(0, 3))}, block ${shape(axes.slice(3))}`).join(", then "),
    ...amounts.map(([column, name]) => column[row] && `${formatCount(column[row])} ${name}`),
  ].filter(Boolean)
    .join("; ");
}

function showWinner(parent, study) {
  add(
    parent,
    study.outdated &&
      notice(`These results are for ${study.outdated}, so a lookup prefers others or calls them stale.`),
    study.partial &&
      notice("The sweep was cut short or is still running, so a better configuration may exist."),
    study.ranked > 0 && !study.hasWinner && notice(describeUnmetGoal()),
  );
  if (study.ranked) {
    const resources = [["Winner", study.best], [capitalise(study.baselineName), study.baseline]];
    add(
      parent,
      headlines(study),
      html("pre", {class: "config"}, describeRow(study.parameters, 0)),
      resources.map(([name, who]) => describeResources(study, who) &&
          html("p", {class: "launches muted"}, `${name}: ${describeResources(study, who)}.`)),
      study.varying.length > 0 &&
        [
          comparison(study),
          note(`“Undoing only this” is the winner with one value taken from the ${study.baselineName}. `,
            `“Best with another value” is the best configuration with any other value of that parameter. `,
            study.objective.length ? `Both give its ${report.objective}.`
                                   : `Both compare ${study.scoreName} with the winner's.`),
        ],
      study.sortedScores[0] < study.score[0] &&
        note(study.hasWinner && study.hasGoal ? GOAL_NOTE : LOWER_TIMES_NOTE),
      BASELINE_NOTES[study.baselineKind] && note(BASELINE_NOTES[study.baselineKind]),
    );
  } else {
    const reason = study.count ? `${counted(study.count, "configuration")} tried, and none is correct`
                               : "no result is left";
    add(parent, notice(`There is no winner: ${reason}.`));
  }
  add(
    parent,
    study.leftOut > 0 &&
      note(`Left out: ${counted(study.leftOut, "measurement")} `,
        `of configurations that the template or a condition rules out.`),
    !study.described &&
      note("No description of this device was found, ",
        "so constraints that use its properties were not checked again."),
  );
}
