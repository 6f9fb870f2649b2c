// The winners of all studies, side by side.
"use strict";

const SERIES_SHAPES = Object.keys(SHAPES);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Gives each study a `series`, its device with whatever tells it from others of that name, and a `label`.
// Returns them by series and size.
function nameStudies(report) {
  const fields = ["backend", "architecture", "units", "driver", "compiler", "version", "rule", "data"];
  const isHash = (field) => fields.indexOf(field) >= fields.indexOf("version");
  for (const [device, studies] of groupBy(report.studies, (study) => study.device)) {
    const differing = fields.filter((field) => studies.some((study) => study[field] !== studies[0][field]));
    for (const study of studies) {
      const marks = differing.map(
        (field) => `${field} ${isHash(field) ? study[field].slice(0, 8) : study[field] || "none"}`);
      study.series = marks.length ? `${device} (${marks.join(", ")})` : device;
      study.label = [study.series, report.sizes.map((name, i) => `${name}=${study.sizes[i]}`).join(", ")]
                      .filter(Boolean)
                      .join(" at ");
    }
  }
  const bySizes = (a, b) => a.sizes.map((size, i) => size - b.sizes[i]).find(Boolean) ?? 0;
  return [...report.studies].sort((a, b) => collator.compare(a.series, b.series) || bySizes(a, b));
}

const winningScore = (study) => study.winner?.score;

// Where several sizes vary, the horizontal axis is their product.
function drawAcrossSizes(parent, report, withWinner, varying, current) {
  const volume = (study) => varying.reduce((product, i) => product * Math.max(study.sizes[i], 1), 1);
  const all = [...groupBy(withWinner, (study) => study.series)];
  const series =
    all.sort(([a], [b]) => (b === current.series) - (a === current.series)).slice(0, SERIES_SHAPES.length);
  const shown = series.flatMap(([, studies]) => studies);
  const extent = (of) => [Math.min, Math.max].map((pick) => shown.map(of).reduce((a, b) => pick(a, b)));
  const chart = addChart(parent, {
    x: logScale(...extent(volume), formatShort),
    xTitle: `${varying.map((i) => report.sizes[i]).join(" × ")} (log scale)`,
    y: timeScale(...extent(winningScore)),
    height: 220,
    yTitle:
      `${withWinner.some((study) => study.winner.work !== 1) ? "time / work" : "winner's time"} (log scale)`,
    description: "The winner's time against the size of the problem, for each device",
  });
  series.sort(([a], [b]) => collator.compare(a, b)).forEach(([, studies], index) => {
    const place = (study) => [chart.x(volume(study)), chart.y(winningScore(study))];
    const stride = Math.ceil(studies.length / 200);
    chart.draw(
      new Set(studies.map(volume)).size === studies.length &&
        curve(`series-${index}`, [...studies].sort((a, b) => volume(a) - volume(b)).map(place)),
      studies.filter((_, i) => i % stride === 0)
        .map((study) => mark(SERIES_SHAPES[index], `series-${index}`, ...place(study),
               `${study.label}: ${formatTime(study.winner.time)}`)),
    );
  });
  add(
    parent,
    legend(series.map(([name], index) => [SERIES_SHAPES[index], `series-${index}`, name])),
    all.length > series.length &&
      note(`The chart has ${series.length} of ${all.length} devices; the table has all.`),
  );
}

function winnerColumns(report, studies, current, open, withBars) {
  const slowest = studies.reduce((most, study) => Math.max(most, winningScore(study) ?? 0), 0);
  const parameterColumn = (name, i) => {
    const textOf = (study) => study.winner?.config[i];
    const style = (study) => (current.winner && textOf(study) !== textOf(current) ? "changed" : null);
    return {
      name,
      class: "value",
      key: keyOfText(studies, textOf),
      textOf,
      show: (study) => study.winner && html("span", {class: style(study)}, formatValue(textOf(study)))
    };
  };
  const varies = ({textOf}) => new Set(studies.map(textOf).filter(Boolean)).size > 1;
  return [
    {
      name: "device",
      class: "left",
      key: keyOfText(studies, (study) => study.series),
      show: (study) =>
        (study.details ? html("button", {title: study.label, onclick: () => open(study)}, study.series)
                       : study.series)
    },
    ...report.sizes.map(
      (name, i) => ({name, key: (study) => study.sizes[i], show: (study) => formatCount(study.sizes[i])})),
    {
      name: "time",
      key: winningScore,
      show: (study) =>
        (study.winner ? [formatTime(study.winner.time), withBars && meter(winningScore(study) / slowest)]
                      : "no winner")
    },
    ...report.parameters.map(parameterColumn).filter(varies),
    {
      name: "measurements",
      key: (study) => study.measurements,
      show: (study) => [formatCount(study.measurements), study.partial && ", cut short",
        study.outdated && ", outdated"]
    },
  ];
}

function showWinners(parent, report, studies, current, open) {
  if (studies.length === 1) return add(parent, note("There are results for only this device and size."));
  const withWinner = studies.filter((study) => study.winner);
  const distinct = groupBy(withWinner, (study) => study.winner.config.join()).size;
  const varying = range(report.sizes.length)
                    .filter((i) => withWinner.some((study) => study.sizes[i] !== withWinner[0].sizes[i]));
  add(parent,
    paragraph(strong(counted(distinct, "different winner")),
      ` in ${formatCount(studies.length)} combinations of device and size.`));
  if (varying.length) drawAcrossSizes(parent, report, withWinner, varying, current);
  const table = pagedTable(
    "Winners", winnerColumns(report, studies, current, open, !varying.length), (study) => study === current);
  table.showRows(studies);
  return add(
    parent,
    table.element,
    note("Bold values differ from the open study's; parameters on which all winners agree are left out. ",
      "Choose a device's name to open that study."),
    studies.some((study) => !study.details) &&
      note("To keep the page small, some studies have only their winner. ",
        "To see one in full, write a report for its device and problem size."),
  );
}
