// The sheet in Leaflet, with the marks on it. Places are in the sheet's pixels, from the top left corner of the first.
import { currentSheet, get, onChange, rebuild, sheetName, store, ui } from "./store.js";

const LEAST_ZOOM = -10;
const MOST_ZOOM = 4; // 16 screen pixels to one
const CLOSE_UP = 90; // screen pixels that a hit is shown at, when the view has to come to it
const READABLE = 24; // screen pixels below which it has to

const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
export const map = L.map("viewer", {
  crs: L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) }),
  zoomSnap: 0,
  zoomDelta: 0.5,
  wheelPxPerZoomLevel: 100,
  wheelDebounceTime: 15,
  minZoom: LEAST_ZOOM,
  maxZoom: MOST_ZOOM,
  zoomAnimation: !calm,
  fadeAnimation: false,
  ...Object.fromEntries(["dragging", "keyboard", "boxZoom", "doubleClickZoom", "zoomControl", "attributionControl"].map((name) => [name, false])),
}).setView([0, 0], 0);

const hitLayer = shape("g");
const ringLayer = shape("g");
export const editorLayer = shape("g");
// Marks have pixel centres on integers.
const layer = shape("svg", { class: "marks" }, shape("g", { transform: "translate(0.5 0.5)" }, hitLayer, ringLayer), editorLayer);
const sheetLayers = L.layerGroup().addTo(map);
let shown = { key: null, size: null, loading: Promise.resolve() };

const bounds = ([x0, y0, x1, y1]) => L.latLngBounds([y0, x0], [y1, x1]);
const wholeSheet = () => bounds([0, 0, shown.size.width, shown.size.height]);

/** The sheet's width and height, or null while none is on show. */
export const sheetSize = () => shown.size;
/** Screen pixels to one of the sheet's. */
export const magnification = () => 2 ** map.getZoom();

export function placeOf(event) {
  const { lat, lng } = map.mouseEventToLatLng(event);
  return [lng, lat];
}

/** The part of a sheet that is in view, if that sheet is on show. */
export function inView(sheet) {
  const { lat: top, lng: left } = map.containerPointToLatLng([0, 0]);
  const { lat: bottom, lng: right } = map.containerPointToLatLng(map.getSize());
  return shown.size && shown.sheet === sheet.id ? [left, top, right, bottom] : null;
}

export function fit() {
  if (shown.size) map.fitBounds(wholeSheet(), { paddingTopLeft: [14, 60], paddingBottomRight: [14, 14], maxZoom: 2, animate: false });
}

/** Bring a box into view, at a size at which it can be judged. */
export async function reveal(box) {
  await shown.loading;
  const side = Math.max(box[2] - box[0], box[3] - box[1], 1);
  const room = Math.min(map.getSize().x, map.getSize().y);
  const readable = side * magnification() >= READABLE && side * magnification() < room;
  if (readable && map.getBounds().pad(-0.08).contains(bounds(box))) return;
  const wanted = Math.min(2, Math.log2(Math.min(Math.max(CLOSE_UP, side), 0.7 * room) / side));
  map.setView(bounds(box).getCenter(), readable ? map.getZoom() : wanted, { animate: false });
}

function veil(text, bad = false) {
  Object.assign(byId("veil"), { hidden: !text, textContent: text, className: bad ? "problem" : "" });
}

async function open(sheet, key) {
  const same = shown.sheet === sheet.id && shown.size;
  if (!same) {
    shown.size = null;
    veil(`Opening ${sheetName(sheet)}`);
  }
  const size = await get(`sheets/${sheet.id}`).catch((error) => shown.key === key && veil(error.message, true));
  if (!size || shown.key !== key || (same && size.width === shown.size.width)) return;
  Object.assign(shown, { sheet: sheet.id, size });
  const tile = (level, x, y) => `sheets/${sheet.id}/${level}/${x}/${y}.png`;
  const top = size.levels - 1;
  // Tiles are shown at half their size, so that they are sharp between levels and on dense screens.
  const levels = { minZoom: LEAST_ZOOM, minNativeZoom: -top - 1, maxNativeZoom: -1 };
  const tiles = L.tileLayer("", { tileSize: size.tile / 2, bounds: wholeSheet(), pane: "overlayPane", ...levels });
  tiles.getTileUrl = ({ x, y, z }) => tile(-z - 1, x, y);
  const covered = size.tile * 2 ** top;
  layer.setAttribute("viewBox", `0 0 ${size.width} ${size.height}`);
  const view = JSON.parse(sessionStorage.getItem(`${sheet.id} ${size.width}`));
  sheetLayers.clearLayers();
  map.invalidateSize();
  if (view) map.setView(view.centre, view.zoom, { animate: false });
  else fit();
  // The coarsest level lies under the tiles, so that no gap shows while they come.
  sheetLayers.addLayer(L.imageOverlay(tile(top, 0, 0), bounds([0, 0, covered, covered]), { pane: "tilePane" }));
  sheetLayers.addLayer(tiles).addLayer(L.svgOverlay(layer, wholeSheet(), { pane: "markerPane" }));
  veil("");
}

function drawnBox({ box, path, label }, colours) {
  const outline = shape("path", { class: "outline", d: path });
  return shape("g", { color: colours.get(label) }, outline, shape("rect", { class: "drawn", ...pixelExtent(box) }));
}

function hitShape(hit) {
  const made = markShape(hit);
  made.classList.toggle("other", hit.label !== ui.label);
  return made;
}

onChange(({ model }) => {
  const sheet = currentSheet();
  const key = sheet && `${sheet.id} ${model.dpi}`;
  if (key !== shown.key) {
    shown.key = key;
    if (sheet) shown.loading = open(sheet, key);
  }
  const { hits = [], faults = [], boxes = [], stamp } = store.page ?? {};
  const colours = new Map(model.labels.map(({ name, colour }) => [name, colour]));
  const pending = ({ id }) => !hits.some((hit) => hit.path && hit.decision?.id === id);
  rebuild(hitLayer, [stamp, ui.label], () => [
    ...boxes.filter(() => ui.task === "find" || !sheet.fresh).map((box) => drawnBox({ ...box, path: pending(box) ? box.path : "" }, colours)),
    ...hits.map(hitShape),
    ...faults.filter((fault) => fault.crop).map(faultShape),
  ]);
  const ring = ui.hit?.sheet === ui.sheet && ui.hit.box;
  rebuild(ringLayer, ring, () => (ring ? ["halo", "ring"] : []).map((name) => shape("rect", { class: name, rx: 3, ...extent(ring, 6) })));
});

map.on("moveend", () => {
  byId("zoom").textContent = `${Math.round(100 * magnification())}%`;
  byId("viewer").classList.toggle("magnified", map.getZoom() > 1.5);
  if (shown.size) sessionStorage.setItem(`${shown.sheet} ${shown.size.width}`, JSON.stringify({ centre: map.getCenter(), zoom: map.getZoom() }));
});
new ResizeObserver(() => map.invalidateSize()).observe(byId("viewer"));
byId("viewer").tabIndex = 0;
byId("zoom-in").onclick = () => map.zoomIn();
byId("zoom-out").onclick = () => map.zoomOut();
byId("zoom").onclick = () => map.setZoom(0);
byId("fit").onclick = fit;
byId("overlay").onchange = () => document.body.classList.toggle("bare", !byId("overlay").checked);
byId("heat").onchange = () => document.body.classList.toggle("cold", !byId("heat").checked);
