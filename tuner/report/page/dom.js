// Makes elements. Strings only ever become text nodes, so no user's text is parsed as markup.
"use strict";

// An attribute named on... is a listener. Children that are null, false or "" are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on"))
      node.addEventListener(name.slice(2), value);
    else if (value !== null)
      node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity))
    if (child || child === 0) node.append(child);
  return node;
}

function html(name, attributes = {}, ...children) {
  return fill(document.createElement(name), attributes, children);
}

function svg(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

function add(parent, ...children) {
  return fill(parent, {}, children);
}

const paragraph = (...children) => html("p", {}, children);
const note = (...children) => html("p", {class: "note"}, children);
const notice = (...children) => html("p", {class: "notice"}, children);
const strong = (text) => html("strong", {}, text);
const code = (text) => html("code", {}, text);

// A bar that is `share` full.
function meter(share) {
  const bar = html("span");
  bar.style.width = `${100 * Math.min(share, 1)}%`;
  return html("span", {class: "meter", "aria-hidden": true}, bar);
}

// `choose` takes the index of the label that the user picks.
function menu(name, labels, chosen, choose) {
  const select = html(
    "select",
    {"aria-label": name, onchange: () => choose(select.selectedIndex)},
    labels.map((label) => html("option", {}, label)),
  );
  select.selectedIndex = chosen;
  return select;
}
