// The failures by cause, each with its output and with what its configurations have in common.
"use strict";

const STATUS_MEANINGS = {
  compile: "did not compile",
  resources: "needs more than the device has",
  crash: "crashed",
  timeout: "took too long",
  wrong: "gave a wrong result",
};

function failureDetails(study, cause, rows, isOpen) {
  const shared = study.varying.filter(({codes}) => rows.every((row) => codes[row] === codes[rows[0]]));
  const title = cause.line === null ? "other causes"
    : cause.line                    ? code(cause.line)
                                    : STATUS_MEANINGS[cause.status];
  const example = ({config, message}) => [note(code(config)), html("pre", {tabindex: 0}, message)];
  return html(
    "details",
    {open: isOpen ? "" : null},
    html("summary", {}, strong(`${formatCount(rows.length)} ×`), html("span", {class: "badge"}, cause.status),
      title),
    shared.length > 0 &&
      paragraph(rows.length > 1 ? "All have " : "It has ", code(describeRow(shared, rows[0])), "."),
    cause.examples.length ? cause.examples.map(example)
                          : html("p", {class: "muted"}, "No output was stored."),
  );
}

function showFailures(parent, study) {
  const failed = range(study.count).slice(study.ranked);
  if (!failed.length) return add(parent, note("No configuration failed."));
  const groups = [...groupBy(failed, (row) => study.cause[row])].sort(([, a], [, b]) => b.length - a.length);
  const unfolded = groups.findIndex(([cause]) => study.causes[cause].examples.length);
  return add(
    parent,
    paragraph(strong(formatCount(failed.length)),
      ` of ${counted(study.count, "configuration")} failed, for ${counted(groups.length, "cause")}.`),
    groups.map(
      ([cause, rows], index) => failureDetails(study, study.causes[cause], rows, index === unfolded)),
  );
}
