// Scales, axes, marks and legends in SVG. A scale is a function from a number to a share of its axis, 0 to 1,
// with `ticks(most)`, which gives [share, label] pairs.
"use strict";

const LETTER_WIDTH = 6.8;
// Ways to divide a decade, the densest first.
const TICK_FACTORS = [[1, 1.5, 2, 3, 4, 5, 7], [1, 2, 3, 5], [1, 2, 5], [1, 3]];

function linearTicks(low, high, most, least = 0) {
  const rough = Math.max((high - low) / most, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((index) => (first + index) * step);
}

// From 0 to a whole number.
function countScale(high) {
  const scale = (number) => number / high;
  scale.ticks = (most) => linearTicks(0, high, most, 1).map((tick) => [scale(tick), formatShort(tick)]);
  return scale;
}

function logTicks(low, high, most) {
  if (high / low < 3) return linearTicks(low, high, most);
  const first = Math.floor(Math.log10(low));
  const decades = range(Math.ceil(Math.log10(high)) - first + 1).map((index) => 10 ** (first + index));
  const inside = (factors) => decades.flatMap((decade) => factors.map((factor) => factor * decade))
                                .filter((x) => x >= low && x <= high);
  const ticks = TICK_FACTORS.map(inside).find((list) => list.length <= most) ?? inside([1]);
  return ticks.filter((_, index) => index % Math.ceil(ticks.length / most) === 0);
}

// Leaves a margin around `low` and `high`.
function logScale(low, high, format) {
  const margin = Math.max(0.05 * (Math.log(high) - Math.log(low)), 0.02);
  const [start, end] = [Math.log(low) - margin, Math.log(high) + margin];
  const scale = (number) => (Math.log(number) - start) / (end - start);
  scale.invert = (share) => Math.exp(start + share * (end - start));
  scale.ticks = (most) => logTicks(scale.invert(0), scale.invert(1), most).map((x) => [scale(x), format(x)]);
  return scale;
}

const timeScale = (low, high) => logScale(low, high, (time) => formatTime(time));
const scoreScale = (study) => timeScale(study.sortedScores[0], study.sortedScores.at(-1));

// Gives the middle of band number `index`.
function bandScale(labels) {
  const scale = (index) => (index + 0.5) / labels.length;
  scale.ticks = () => labels.map((label, index) => [scale(index), shorten(label, 14)]);
  scale.bands = labels.length;
  return scale;
}

const widestLabel = (ticks) => LETTER_WIDTH * Math.max(0, ...ticks.map(([, label]) => label.length));

// Adds a chart as wide as `parent`. The result's x and y give pixels, and `draw` adds elements.
function addChart(parent, {x, y, xTitle, yTitle, description, height = 250, width = parent.clientWidth}) {
  const yTicks = y.ticks(Math.max(5, Math.floor(height / 32)));
  const [left, right, top, bottom] = [widestLabel(yTicks) + 30, width - 12, 8, 8 + height];
  const xTicks = x.ticks(Math.max(2, Math.floor((right - left) / 60)));
  const slanted = x.bands && widestLabel(xTicks) + 3 > (right - left) / x.bands;
  const full = bottom + (slanted ? 0.87 * widestLabel(xTicks) + 14 : 20) + (xTitle ? 20 : 0);
  const across = (share) => left + share * (right - left);
  const up = (share) => bottom - share * height;
  const grid = [
    ...(y.bands ? [] : yTicks.map(([share]) => `M${left} ${up(share)}H${right}`)),
    ...(x.bands ? [] : xTicks.map(([share]) => `M${across(share)} ${top}V${bottom}`)),
    `M${left} ${bottom}H${right}`,
  ];
  const xLabel = ([share, label]) => slanted
    ? svg("text",
        {transform: `translate(${across(share) + 4} ${bottom + 9}) rotate(-60)`, "text-anchor": "end"}, label)
    : svg("text", {x: across(share), y: bottom + 16, "text-anchor": "middle"}, label);
  const title = {class: "axis", "text-anchor": "middle"};
  const root = svg(
    "svg",
    {width, height: full, viewBox: `0 0 ${width} ${full}`, role: "img", "aria-label": description},
    svg("path", {class: "grid", d: grid.join("")}),
    yTicks.map(([share, label]) => svg("text", {x: left - 6, y: up(share) + 4, "text-anchor": "end"}, label)),
    xTicks.map(xLabel),
    svg("text", {...title, x: across(0.5), y: full - 4}, xTitle && shorten(xTitle, 48)),
    svg("text", {...title, transform: `translate(11 ${up(0.5)}) rotate(-90)`}, shorten(yTitle, 40)),
  );
  parent.append(root);
  return {
    left,
    right,
    top,
    bottom,
    x: (number) => across(x(number)),
    y: (number) => up(y(number)),
    draw: (...elements) => add(root, elements),
  };
}

// Shapes tell series apart where colours cannot.
const SHAPES = {
  circle: "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  square: "m-4-4h8v8h-8z",
  triangle: "m0-5.5l5.5 10h-11z",
  wedge: "m0 5.5l5.5-10h-11z",
  diamond: "m0-6.5l6.5 6.5l-6.5 6.5l-6.5-6.5z",
  cross: "m-2-6h4v4h4v4h-4v4h-4v-4h-4v-4h4z",
  dash: "m-6-2h12v4h-12z",
};

const tooltip = (text) => text && svg("title", {}, text);

function mark(shape, colour, x, y, text) {
  return svg("path", {class: `mark ${colour}`, d: `M${x} ${y}${SHAPES[shape]}`}, tooltip(text));
}

function curve(colour, points) {
  return svg("path", {class: `curve ${colour}`, d: `M${points.join("L")}`});
}

// Text beside a point, on the side that has more room.
function chartLabel(chart, colour, x, y, text) {
  const toLeft = x > (chart.left + chart.right) / 2;
  return svg("text",
    {class: `label ${colour}`, x: x + (toLeft ? -9 : 9), y, "text-anchor": toLeft ? "end" : "start"}, text);
}

// Any number of points as one path, with one dot for all that fall on the same few pixels.
function cloud(count, xOf, yOf) {
  const dots = new Set();
  for (let index = 0; index < count; index++)
    dots.add(Math.round(xOf(index) / 2) * 4096 + Math.round(yOf(index) / 2));
  const size = count > 2000 ? 1.6 : 4;
  const dot = (key) =>
    `M${2 * (key >> 12) - size / 2} ${2 * (key & 4095) - size / 2}h${size}v${size}h${- size}z`;
  return svg("path", {class: "solid cloud", d: [...dots].map(dot).join("")});
}

// Each entry is a shape, a colour and a text.
function legend(entries) {
  const entry = ([shape, colour, text]) => html(
    "span", {}, svg("svg", {width: 14, height: 14, "aria-hidden": true}, mark(shape, colour, 7, 7)), text);
  return html("div", {class: "legend"}, entries.map(entry));
}
