// One kernel on one device at one size: unpacks what study.c wrote, and works out its statistics.
// A row is a configuration. The first `ranked` rows are the correct ones in the store's order, so row 0 is
// the winner; the failures follow. Under an objective or a requirement, the `meeting` rows that suit it come
// first, in its order. A score is what the store ranks by, the time per unit of work; lower is better.
"use strict";

const MAX_LEVELS = 16;
const BASELINE_NAMES = {
  default: "default",
  first: "first tried",
  median: "median"
};

const range = (count) => Array.from({length: count}, (_, index) => index);
const quantile = (sorted, share) => sorted[Math.floor(share * (sorted.length - 1) + 0.5)];

function unpackColumn(packed, count) {
  const column = new Uint32Array(count);
  const width = packed.length / count;
  for (let at = 0; at < packed.length; at++) {
    const digit = packed.charCodeAt(at);
    const row = Math.floor(at / width);
    column[row] = 36 * column[row] + digit - (digit > 57 ? 87 : 48);
  }
  return column;
}

// Renumbers the codes so that they rise with the values, and drops values that no row has.
function unpackParameter(name, packed, count) {
  const stored = unpackColumn(packed.codes, count);
  const used = [...new Set(stored)].sort((a, b) => compareValues(packed.values[a], packed.values[b]));
  const renumbered = new Uint32Array(packed.values.length);
  used.forEach((old, index) => (renumbered[old] = index));
  return {
    name,
    values: used.map((old) => formatValue(packed.values[old])),
    codes: stored.map((old) => renumbered[old]),
  };
}

// A level is a value, or a run of neighbouring values where there are too many to draw.
function addLevels(study, parameter) {
  const {values, codes} = parameter;
  const run = Math.ceil(values.length / MAX_LEVELS);
  parameter.levelOf = (row) => Math.floor(codes[row] / run);
  parameter.levels = range(Math.ceil(values.length / run)).map((level) => {
    const own = values.slice(level * run, (level + 1) * run);
    return {label: own.length > 1 ? `${own[0]}–${own.at(-1)}` : own[0], scores: []};
  });
  for (const row of study.byScore) parameter.levels[parameter.levelOf(row)].scores.push(study.score[row]);
}

// The share of the variance of log(score) that the levels explain, less what as many random groups would.
function explainedVariance(levels) {
  const groups = levels.filter((level) => level.scores.length);
  let count = 0, sum = 0, squares = 0, between = 0;
  for (const {scores} of groups) {
    let own = 0;
    for (const score of scores) {
      const log = Math.log(score / groups[0].scores[0]);
      own += log;
      squares += log * log;
    }
    count += scores.length;
    sum += own;
    between += (own * own) / scores.length;
  }
  const total = squares - (sum * sum) / count;
  const unexplained = count > groups.length ? (squares - between) / (count - groups.length) : 0;
  return total > 1e-12 ? Math.max(0, 1 - (unexplained * (count - 1)) / total) : 0;
}

function openStudy(report, stored) {
  const details = stored.details;
  const study = {...stored, ...details, ranked: details.time.length, hasWork: details.work.length > 0};
  for (const name of ["evaluation", "cause"]) study[name] = unpackColumn(details[name], details.count);
  // The table's headings and filters leave out the unit, as in `spill>0`.
  study.counts = Object.fromEntries(Object.entries(details.counts).map(([metric,
    packed]) => [metric.replace(/_bytes$/, ""), unpackColumn(packed, details.count)]));
  study.score = Float64Array.from(details.score.length ? details.score : details.time);
  // A final round or another host can put a slower time ahead of a faster one, so rank is not score.
  study.byScore = Uint32Array.from(range(study.ranked)).sort((a, b) => study.score[a] - study.score[b]);
  study.sortedScores = Float64Array.from(study.byScore, (row) => study.score[row]);
  study.slowdown = (score) => score / study.score[0];
  study.statusOf = (row) => (row < study.ranked ? "ok" : study.causes[study.cause[row]].status);
  study.hasWinner = study.meeting > 0;
  // The row that the charts of times compare with. A goal's winner may be slow, and would tell little.
  study.hasGoal = Boolean(report.objective || report.require);
  study.reference = study.hasGoal ? study.byScore[0] : 0;
  study.referenceName = study.hasGoal ? "fastest" : "winner";
  study.behind = (score) => score / study.score[study.reference];
  study.scoreName = study.hasWork ? "time per unit of work" : "time";
  study.baselineName = BASELINE_NAMES[study.baselineKind];
  study.baselineScore = study.score[study.baseline?.row]; // undefined where it failed

  study.parameters =
    report.parameters.map((name, i) => unpackParameter(name, details.parameters[i], details.count));
  study.varying = study.parameters.filter((parameter) => parameter.values.length > 1);
  for (const parameter of study.varying) {
    addLevels(study, parameter);
    parameter.effect = explainedVariance(parameter.levels);
  }
  study.byEffect = [...study.varying].sort((a, b) => b.effect - a.effect);
  return study;
}

const valueAt = (parameter, row) => parameter.values[parameter.codes[row]];

function describeRow(parameters, row) {
  return parameters.map((parameter) => `${parameter.name}=${valueAt(parameter, row)}`).join(", ");
}
