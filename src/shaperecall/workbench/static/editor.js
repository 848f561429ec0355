// The box that is being drawn, named, adjusted or painted on.
import { act, choose, onChange, post, rebuild, store, ui } from "./store.js";
import { editorLayer, magnification, map, sheetSize } from "./viewer.js";

const HANDLE = 8; // screen pixels

/** `id` is that of the decision, once the box has been taught. `brush` is where the brush is, while painting. */
export const editor = { box: null, strokes: [], id: null, sheet: null, painting: false, brush: null };
let sending = Promise.resolve();

export const brushWidth = () => byId("brush-size").valueAsNumber / magnification();

export function begin(changes) {
  Object.assign(editor, { strokes: [], id: null, sheet: ui.sheet, painting: false, brush: null }, changes);
  byId("name").value = changes.label ?? ui.label ?? "";
  byId("editor-problem").textContent = "";
  draw();
}

export function edit(drawn) {
  begin(structuredClone({ box: drawn.box, strokes: drawn.strokes, id: drawn.id, label: drawn.label }));
}

export function end() {
  if (byId("editor").contains(document.activeElement)) byId("viewer").focus();
  Object.assign(editor, { box: null, id: null, painting: false });
  draw();
}

export function askName() {
  byId("name").focus();
  byId("name").select();
}

/** Put the box in order, on whole pixels within the sheet. */
export function setBox([xa, ya, xb, yb]) {
  const { width, height } = sheetSize();
  const within = (value, last) => Math.min(Math.max(Math.round(value), 0), last);
  editor.box = [within(Math.min(xa, xb), width), within(Math.min(ya, yb), height), within(Math.max(xa, xb), width), within(Math.max(ya, yb), height)];
  draw();
}

/** Which of the box's sides are at a place, as indices; all four inside it, and none outside. */
export function sidesAt([x, y]) {
  const [x0, y0, x1, y1] = editor.box;
  const reach = HANDLE / magnification();
  if (x < x0 - reach || x > x1 + reach || y < y0 - reach || y > y1 + reach) return [];
  const nearer = (value, low, high) => (value - editor.box[low] < editor.box[high] - value ? low : high);
  const sides = [nearer(x, 0, 2), nearer(y, 1, 3)].filter((side) => Math.abs([x, y][side % 2] - editor.box[side]) <= reach);
  return sides.length ? sides : [0, 1, 2, 3];
}

export function startStroke(place) {
  editor.strokes.push([brushWidth(), byId("erase").checked, [place]]);
  draw();
}

/** A box that has been taught is taught again as soon as it changes. */
export function changed() {
  if (editor.id) teach();
}

function teach() {
  sending = sending.then(send);
  return sending;
}

async function send() {
  if (!editor.box) return false;
  const { box, strokes, id, sheet } = editor;
  const label = byId("name").value.trim();
  Object.assign(byId("teach"), { disabled: true, textContent: "Learning…" });
  try {
    await post("draw", { sheet, box, label, strokes, instead: id });
    if (editor.id) editor.id = store.page?.boxes.find((drawn) => String(drawn.box) === String(box))?.id ?? null;
    byId("editor-problem").textContent = "";
    choose({ label, hit: null });
    return true;
  } catch (error) {
    byId("editor-problem").textContent = error.message;
    return false;
  } finally {
    byId("teach").disabled = false;
    draw();
  }
}

function paint() {
  const line = ([width, erases, points]) => {
    const made = shape("polyline", { points: [points[0], ...points].join(" "), fill: "none", stroke: erases ? "black" : "white" });
    Object.assign(made.style, { strokeWidth: width, strokeLinecap: "round", strokeLinejoin: "round" });
    return made;
  };
  const mask = shape("mask", { id: "painted" }, ...editor.strokes.map(line));
  return [mask, shape("rect", { class: "ignored", mask: "url(#painted)", ...extent(editor.box) })];
}

export function draw() {
  const { box, painting, brush, id } = editor;
  byId("editor").hidden = !box;
  if (!box) return editorLayer.replaceChildren();
  const half = HANDLE / 2 / magnification();
  const handles = [box[0], box[2]].flatMap((x) => [box[1], box[3]].map((y) => shape("rect", { class: "handle", ...extent([x, y, x, y], half) })));
  const tip = brush && [shape("rect", { class: "editing", rx: brushWidth(), ...extent([...brush, ...brush], brushWidth() / 2) })];
  editorLayer.replaceChildren(...paint(), shape("rect", { class: "editing", ...extent(box) }), ...(painting ? (tip ?? []) : handles));
  const known = store.state.model.labels.some(({ name }) => name === byId("name").value.trim());
  byId("teach").textContent = id ? "Done" : known ? "Add a copy" : "Teach";
  byId("remove-box").hidden = !id;
  byId("close-editor").hidden = Boolean(id);
  byId("brush").hidden = !painting;
  byId("tool-paint").ariaPressed = painting;
}

byId("editor").onsubmit = async (event) => {
  event.preventDefault();
  await sending;
  const taught = store.page?.boxes.find(({ id }) => id === editor.id);
  const same = taught && JSON.stringify([taught.label, taught.box, taught.strokes]) === JSON.stringify([byId("name").value.trim(), editor.box, editor.strokes]);
  if (same || (await teach())) end();
};
byId("name").oninput = draw;
byId("close-editor").onclick = end;
byId("remove-box").onclick = async () => {
  await sending;
  act("withdraw", { id: editor.id });
  end();
};
byId("tool-paint").onclick = () => {
  const [x0, y0, x1, y1] = editor.box;
  Object.assign(editor, { painting: !editor.painting, brush: [(x0 + x1) / 2, (y0 + y1) / 2] });
  byId("viewer").focus();
  draw();
};
byId("brush-size").oninput = draw;
map.on("zoomend", draw);

onChange(({ model }) => {
  rebuild(byId("names"), model.labels, () => model.labels.map(({ name }) => new Option(name, name)));
  const gone = editor.id && !byId("teach").disabled && !store.page?.boxes.some(({ id }) => id === editor.id);
  if (editor.box && (editor.sheet !== ui.sheet || gone)) end();
});
