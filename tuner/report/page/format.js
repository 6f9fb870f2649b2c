// Numbers and values as text.
"use strict";

const grouping = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});
const formatCount = (count) => grouping.format(count);
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatNumber(number, digits = 3) {
  const rounded = Number(number.toPrecision(digits));
  return rounded >= 1000 ? formatCount(rounded) : String(rounded);
}

// A metric may be of any size and sign. It is null where it is not finite.
function formatMetric(number) {
  if (number === null) return "not finite";
  const size = Math.abs(number);
  if (size && (size < 1e-3 || size >= 1e6)) return Number(number.toPrecision(3)).toExponential();
  return `${number < 0 ? "-" : ""}${formatNumber(size, 4)}`;
}

// Such as 1.5k and 16M, for an axis.
function formatShort(number) {
  const step = Math.min(Math.max(Math.floor(Math.log10(number) / 3), 0), 5);
  return formatNumber(number / 1000 ** step) + ["", "k", "M", "G", "T", "P"][step];
}

const TIME_UNITS = [
  {name: "s", milliseconds: 1000, from: 1000},
  {name: "ms", milliseconds: 1, from: 0.1},
  {name: "µs", milliseconds: 1e-3, from: 1e-4},
  {name: "ns", milliseconds: 1e-6, from: 0},
];

function formatTime(milliseconds, digits = 4) {
  const unit = TIME_UNITS.find(({from}) => milliseconds >= from) ?? TIME_UNITS[1];
  return `${formatNumber(milliseconds / unit.milliseconds, digits)} ${unit.name}`;
}

function formatRatio(ratio) {
  return `${ratio < 100 ? ratio.toFixed(ratio < 10 ? 2 : 1) : formatNumber(ratio)}×`;
}

// How much longer than the winner: +3.2%, or 2.50× where that reads better.
function formatSlowdown(ratio) {
  const percent = Math.abs(100 * (ratio - 1)).toFixed(1);
  return ratio >= 2 ? formatRatio(ratio) : `${ratio < 1 ? "−" : "+"}${percent}%`;
}

function formatShare(share) {
  return `${formatNumber(100 * share, share < 0.1 ? 2 : 3)}%`;
}

function formatDate(milliseconds) {
  const date = new Date(milliseconds);
  return Number.isNaN(date.getTime()) ? "an unknown date"
                                      : `${date.toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

// The store prints a value as Python does; a string is shown without its quotes.
function formatValue(printed) {
  return printed.startsWith("'") && printed !== "''" ? printed.slice(1, -1).replace(/\\(.)/gs, "$1")
                                                     : printed;
}

const capitalise = (text) => text[0].toUpperCase() + text.slice(1);

function shorten(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

const collator = new Intl.Collator("en", {numeric: true});

// Numbers by size, then the rest in alphabetical order.
function compareValues(a, b) {
  const [x, y] = [Number(a), Number(b)];
  return Number.isNaN(x) - Number.isNaN(y) || (Number.isNaN(x) ? collator.compare(a, b) : x - y);
}
