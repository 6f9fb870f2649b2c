// Tables. A column has a `name` and `show(row)`, which gives text or elements. It may have a `class`, and a
// `key(row)` to sort by: a number, or undefined for a row that goes last.
"use strict";

const PAGE_ROWS = 25;

function tableRow(columns, row, marked) {
  const cells = columns.map((column) => html("td", {class: column.class ?? null}, column.show(row)));
  return html("tr", {class: marked ? "marked" : null}, cells);
}

function tableFrame(name, headings, body) {
  const table = html("table", {}, html("thead", {}, html("tr", {}, headings)), body);
  return html("div", {class: "scroller", role: "region", "aria-label": name, tabindex: 0}, table);
}

function tableHeading(column, content) {
  return html("th", {scope: "col", class: column.class?.includes("left") ? "left" : null}, content);
}

function plainTable(name, columns, rows) {
  const body = html("tbody", {}, rows.map((row) => tableRow(columns, row, false)));
  return tableFrame(name, columns.map((column) => tableHeading(column, column.name)), body);
}

function sortRows(rows, key, sign) {
  const keys = Float64Array.from(rows, (row) => sign * key(row)).map((x) => (Number.isNaN(x) ? Infinity : x));
  return range(rows.length).sort((a, b) => keys[a] - keys[b] || a - b).map((index) => rows[index]);
}

// Sorts by a click on a heading, and has one page in the document at a time. `showRows` sets the rows.
function pagedTable(name, columns, isMarked) {
  let given = [], rows = [], page = 0, sortedBy = null, sign = 1;
  const body = html("tbody");
  const position = html("span", {class: "position muted", "aria-live": "polite"});
  const lastPage = () => Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
  const moves =
    [["First", () => 0], ["Previous", () => page - 1], ["Next", () => page + 1], ["Last", lastPage]];
  const within = (wanted) => Math.min(Math.max(wanted, 0), lastPage());
  const buttons = moves.map(([label, target]) => html("button", {onclick: () => turnTo(target())}, label));
  const headings = columns.map(
    (column) => tableHeading(column, html("button", {onclick: () => sortBy(column)}, column.name)));

  function turnTo(wanted) {
    page = within(wanted);
    const first = page * PAGE_ROWS, shown = rows.slice(first, first + PAGE_ROWS);
    body.replaceChildren(...shown.map((row) => tableRow(columns, row, isMarked(row))));
    position.textContent = rows.length
      ? `${formatCount(first + 1)}–${formatCount(first + shown.length)} of ${formatCount(rows.length)}`
      : "No rows";
    // Not `disabled`, which would drop the keyboard's focus on the last page.
    moves.forEach(([, target], index) => {
      buttons[index].setAttribute("aria-disabled", within(target()) === page);
      buttons[index].hidden = lastPage() === 0;
    });
  }

  function showRows(chosen) {
    given = chosen;
    rows = sortedBy ? sortRows(given, sortedBy.key, sign) : given;
    turnTo(0);
  }

  function sortBy(column) {
    sign = column === sortedBy ? -sign : 1;
    sortedBy = column;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[columns.indexOf(column)].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    showRows(given);
  }

  const pager = html("div", {class: "controls"}, buttons, position);
  return {element: html("div", {}, tableFrame(name, headings, body), pager), showRows};
}

// A `key` that orders rows as their texts do.
function keyOfText(rows, textOf) {
  const texts = [...new Set(rows.map(textOf))].filter((text) => text !== undefined).sort(compareValues);
  const places = new Map(texts.map((text, index) => [text, index]));
  return (row) => places.get(textOf(row));
}
