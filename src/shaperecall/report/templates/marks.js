"use strict";
// Draws the marks of shaperecall.overlays.vectors, for the report and the workbench. Users' text is only ever set as text.

const byId = (id) => document.getElementById(id);
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** An HTML element. Children that are false or null are left out. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.color = colour;
  return made;
}

const extent = ([x0, y0, x1, y1], margin = 0) => ({ x: x0 - margin, y: y0 - margin, width: x1 - x0 + 2 * margin, height: y1 - y0 + 2 * margin });
// A window counts whole pixels, whose centres are on integers.
const pixelExtent = (window) => extent(window.map((value) => value - 0.5));

function faultShape(fault) {
  return shape("rect", { class: "fault", color: fault.colour, rx: 3, ...extent(fault.box, 5) });
}

function markShape(mark) {
  const heat = mark.heat && { class: "heat", href: mark.heat.image, preserveAspectRatio: "none", ...pixelExtent(mark.heat.window) };
  return shape(
    "g",
    { class: mark.status, color: mark.colour },
    heat && shape("image", heat),
    mark.path && shape("path", { class: "outline", d: mark.path }),
    ...(mark.areas ?? []).map((area) => shape("path", { class: "area", color: area.colour, d: area.path })),
    shape("rect", { class: "box", ...extent(mark.box, 2) }),
    ...(mark.faults ?? []).map(faultShape),
  );
}

/** An SVG that shows the shapes within a window of (x0, y0, x1, y1). */
function marksLayer(window, shapes) {
  const { x, y, width, height } = pixelExtent(window);
  const inner = shape("svg", { x: 0, y: 0, width, height, viewBox: `${x} ${y} ${width} ${height}` });
  for (const one of shapes) inner.append(one);
  return shape("svg", { class: "marks", viewBox: `0 0 ${width} ${height}`, "aria-hidden": true }, inner);
}

/** A picture of a window, with shapes over it. */
function view(image, window, shapes) {
  return element("span", { className: "view" }, element("img", { loading: "lazy", alt: "", src: image }), marksLayer(window, shapes));
}

function cropButton(picture, caption, properties) {
  return element("button", { type: "button", ...properties }, picture, element("span", { className: "caption" }, ...caption));
}

function dimensionsTable(rows) {
  const heads = ["dimension", "measured", "nominal"];
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, element("thead", {}, line("th", heads)), element("tbody", {}, ...rows.map((row) => line("td", row))));
}

/** Whether a key press is text being typed, and so no shortcut. */
const isTyping = (event) => event.target.matches?.("input:not([type=checkbox], [type=range], [type=file]), textarea");
