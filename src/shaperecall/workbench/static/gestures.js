// What the mouse and the arrow keys do on the sheet.
import { askName, begin, brushWidth, changed, draw, edit, editor, end, setBox, sidesAt, startStroke } from "./editor.js";
import { choose, store, ui } from "./store.js";
import { magnification, map, placeOf, sheetSize } from "./viewer.js";

const DRAG = 4; // screen pixels that tell a drag from a click
const KEY_STEP = 6; // screen pixels that a key moves a box or the brush
const KEY_PAN = 90;
const KEY_BOX = 80;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CURSORS = { 0: "ew", 2: "ew", 1: "ns", 3: "ns", "0,1": "nwse", "2,3": "nwse", "2,1": "nesw", "0,3": "nesw" };

const viewer = byId("viewer");
let tool = "box";
let spaceHeld = false;
let gesture = null;

function setTool(name) {
  tool = name;
  viewer.dataset.tool = spaceHeld ? "move" : tool;
  for (const one of ["box", "move"]) byId(`tool-${one}`).ariaPressed = one === tool;
}

function panning(event) {
  let last = event;
  return {
    move(now) {
      map.panBy([last.clientX - now.clientX, last.clientY - now.clientY], { animate: false });
      last = now;
    },
  };
}

function painting(event) {
  startStroke(placeOf(event));
  return { move: (now) => editor.strokes.at(-1)[2].push(placeOf(now)), finish: changed, click: changed };
}

function adjusting(event, sides) {
  const [start, box] = [placeOf(event), editor.box];
  return {
    move: (now) => setBox(box.map((value, side) => (sides.includes(side) ? value + placeOf(now)[side % 2] - start[side % 2] : value))),
    finish: () => (editor.id ? changed() : askName()),
  };
}

function boxing(event) {
  const start = placeOf(event);
  let begun = false;
  return {
    move(now) {
      if (!begun) begin({ box: [...start, ...start] });
      begun = true;
      setBox([...start, ...placeOf(now)]);
    },
    finish: () => (editor.box[0] < editor.box[2] && editor.box[1] < editor.box[3] ? askName() : end()),
    click: pick,
  };
}

/** The smallest of the things whose boxes hold a place. */
function smallestAt(things, [x, y]) {
  const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
  return things.filter(({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]).sort((a, b) => area(a) - area(b))[0];
}

function pick(event) {
  const visible = (store.page?.hits ?? []).filter((hit) => hit.label === ui.label || !["near", "rejected"].includes(hit.status));
  const hit = smallestAt(visible, placeOf(event));
  if (editor.id) end();
  choose(hit ? { hit, label: hit.label } : { hit: null });
}

function gestureFor(event) {
  if (event.button !== 0 || spaceHeld) return panning(event);
  if (editor.painting) return painting(event);
  const sides = editor.box ? sidesAt(placeOf(event)) : [];
  if (sides.length) return adjusting(event, sides);
  return tool === "move" ? { ...panning(event), click: pick } : boxing(event);
}

viewer.onpointerdown = (event) => {
  // A second finger makes it a pinch, which is Leaflet's.
  gesture = event.isPrimary && sheetSize() ? { ...gestureFor(event), start: event } : null;
  viewer.setPointerCapture(event.pointerId);
  viewer.focus({ preventScroll: true });
};
viewer.onpointermove = (event) => {
  if (gesture) {
    gesture.dragged ||= Math.hypot(event.clientX - gesture.start.clientX, event.clientY - gesture.start.clientY) > DRAG;
    if (gesture.dragged) gesture.move(event);
  } else {
    const sides = editor.box && !editor.painting ? sidesAt(placeOf(event)) : [];
    viewer.style.cursor = sides.length === 4 ? "move" : sides.length ? `${CURSORS[sides]}-resize` : "";
  }
  if (editor.painting) {
    editor.brush = placeOf(event);
    draw();
  }
};
viewer.onpointerup = (event) => {
  (gesture?.dragged ? gesture.finish : gesture?.click)?.(event);
  gesture = null;
};
viewer.onpointercancel = () => (gesture = null);
viewer.oncontextmenu = (event) => event.preventDefault();
viewer.ondblclick = (event) => {
  const drawn = !editor.box && smallestAt(store.page?.boxes ?? [], placeOf(event));
  if (drawn) edit(drawn);
};

function nudge([dx, dy], sizing) {
  const step = Math.max(1, Math.round(KEY_STEP / magnification()));
  if (editor.painting) {
    editor.brush = [editor.brush[0] + dx * brushWidth() / 2, editor.brush[1] + dy * brushWidth() / 2];
    return draw();
  }
  setBox(editor.box.map((value, side) => (sizing && side < 2 ? value : value + step * [dx, dy][side % 2])));
  map.panInside([editor.box[dy < 0 && !sizing ? 1 : 3], editor.box[dx < 0 && !sizing ? 0 : 2]], { padding: [30, 70], animate: false });
}

viewer.onkeydown = (event) => {
  const arrow = ARROWS[event.key];
  if (arrow && editor.box) nudge(arrow, event.shiftKey);
  else if (arrow) map.panBy(arrow.map((sign) => sign * KEY_PAN), { animate: false });
  else if (event.key === "Enter" && editor.box) askName();
  else if (event.key === " " && editor.painting) startStroke(editor.brush);
  else return;
  event.preventDefault();
};
viewer.onkeyup = (event) => {
  if (editor.box && (editor.painting ? event.key === " " : event.key in ARROWS)) changed();
};

function holdSpace(held) {
  spaceHeld = held;
  setTool(tool);
}
addEventListener("keydown", (event) => {
  const overSheet = event.target === viewer || (viewer.matches(":hover") && !isTyping(event) && !event.target.matches(":focus-visible"));
  if (event.key !== " " || !overSheet || editor.painting) return;
  event.preventDefault();
  holdSpace(true);
});
addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
addEventListener("blur", () => holdSpace(false));

byId("tool-move").onclick = () => setTool(tool === "move" ? "box" : "move");
byId("tool-box").onclick = (event) => {
  setTool("box");
  if (event.detail > 0 || !sheetSize()) return;
  // Pressed by a key, so there is no mouse to drag with.
  const { lat, lng } = map.getCenter();
  const half = KEY_BOX / 2 / magnification();
  begin({ box: [lng, lat, lng, lat] });
  setBox([lng - half, lat - half, lng + half, lat + half]);
  viewer.focus();
};
setTool(tool);
