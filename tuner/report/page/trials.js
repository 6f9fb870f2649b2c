// The table of all configurations, and its filter.
"use strict";

const COMPARISONS = {
  "=": (order) => order === 0,
  "==": (order) => order === 0,
  "!=": (order) => order !== 0,
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
};

// A column with `labels` has a text for each key; a filter compares with those.
function labelledColumn(name, style, labels, key) {
  return {name, class: style, labels, key, show: (row) => labels[key(row)]};
}

function metricColumn({name, values}) {
  const key = (row) => values[row] ?? undefined;
  return {name, key, show: (row) => (key(row) === undefined ? "" : formatMetric(key(row)))};
}

function requirementColumns(study) {
  const key = (row) => (row < study.meeting ? 0 : row < study.ranked ? 1 : 2);
  return report.require ? [labelledColumn("qualifies", "left", ["yes", "no", ""], key)] : [];
}

const parameterColumns = (study) =>
  study.varying.map(({name, values, codes}) => labelledColumn(name, "value", values, (row) => codes[row]));

function trialColumns(study) {
  const number = (name, key, format) =>
    ({name, key, show: (row) => (key(row) === undefined ? "" : format(key(row)))});
  const ifRanked = (key) => (row) => (row < study.ranked ? key(row) : undefined);
  const statuses = ["ok", ...Object.keys(STATUS_MEANINGS)];
  const amounts = Object.keys(study.counts).filter((name) => study.counts[name].some(Boolean));
  return [
    number("rank", ifRanked((row) => row + 1), formatCount),
    number("time", (row) => study.time[row], formatTime),
    ...(study.hasWork ? [number("work", (row) => study.work[row], (work) => formatNumber(work, 6))] : []),
    number("slowdown", ifRanked((row) => study.slowdown(study.score[row])), formatRatio),
    labelledColumn("status", "left", statuses, (row) => statuses.indexOf(study.statusOf(row))),
    ...requirementColumns(study),
    ...study.metrics.map(metricColumn),
    ...parameterColumns(study),
    ...amounts.map((name) => number(name, (row) => study.counts[name][row], formatCount)),
    number("evaluation", (row) => study.evaluation[row] + 1, formatCount),
  ];
}

// Gives a test of a row. Throws a SyntaxError with a message for the user.
function parseTerm(columns, term) {
  const [, name, operator, typed] = term.match(/^(\w+)(<=|>=|!=|==|=|<|>)(.*)$/s) ?? [];
  const unquote = (text) => text.replace(/^(["'])(.*)\1$/s, "$2");
  if (!operator) {
    const word = unquote(term).toLowerCase();
    const searched = columns.filter((column) => column.labels);
    const hits = searched.map(({labels}) => labels.map((label) => label.toLowerCase().includes(word)));
    return (row) => searched.some((column, index) => hits[index][column.key(row)]);
  }
  const named = columns.filter((column) => column.name === name);
  const column = named.find((own) => own.class === "value") ?? named[0];
  const [holds, wanted] = [COMPARISONS[operator], unquote(typed)];
  if (!column) throw new SyntaxError(`There is no column “${name}”.`);
  if (wanted === "") throw new SyntaxError(`“${term}” needs a value.`);
  if (column.labels) {
    const hits = column.labels.map((label) => holds(compareValues(label, wanted)));
    return (row) => hits[column.key(row)];
  }
  if (Number.isNaN(Number(wanted)))
    throw new SyntaxError(`“${name}” takes a number${name === "time" ? " of milliseconds" : ""}.`);
  return (row) => column.key(row) !== undefined && holds(column.key(row) - Number(wanted));
}

function parseFilter(columns, typed) {
  const terms = typed.replace(/\s*([<>!]?=+|[<>])\s*/g, "$1").match(/(?:"[^"]*"|'[^']*'|[^\s,])+/g) ?? [];
  const tests = terms.map((term) => parseTerm(columns, term));
  return (row) => tests.every((test) => test(row));
}

function showTrials(parent, study) {
  const columns = trialColumns(study);
  const rows = range(study.count);
  const table = pagedTable("Configurations", columns, (row) => row === 0 && study.hasWinner);
  const problem = html("span", {class: "changed", role: "alert"});
  const example = study.varying.length ? `${describeRow([study.byEffect[0]], 0)} ` : "";
  const input = html("input", {
    type: "search",
    "aria-label": "Filter",
    spellcheck: false,
    oninput: filter,
    placeholder: `Filter, as in: ${example}slowdown<1.1 status=ok`,
  });
  function filter() {
    try {
      table.showRows(rows.filter(parseFilter(columns, input.value)));
      problem.textContent = "";
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      problem.textContent = error.message;
    }
  }
  add(parent, html("div", {class: "controls"}, input, problem), table.element);
  filter();
}
