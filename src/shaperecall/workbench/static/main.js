// The top bar, the keys, and the rule that the sheet on show is kept searched.
import { editor, end } from "./editor.js";
import "./exports.js";
import "./gestures.js";
import "./inspect.js";
import "./labels.js";
import "./review.js";
import { act, choose, counted, currentSheet, onChange, refresh, store, ui } from "./store.js";
import { inView } from "./viewer.js";

let asked = null;

function modelText({ file, labels, unsaved }) {
  if (labels.length === 0) return file ?? "";
  return file ? `${file}${unsaved ? ", not saved" : ""}` : counted(labels.length, "label");
}

onChange(({ model, sheets, undo, redo }) => {
  byId("start").hidden = sheets.length > 0;
  byId("bench").hidden = sheets.length === 0;
  byId("count").hidden = ui.task !== "find";
  byId("inspect").hidden = byId("heat-switch").hidden = ui.task !== "inspect";
  for (const task of ["find", "inspect"]) byId(`task-${task}`).ariaPressed = task === ui.task;
  byId("model").textContent = modelText(model);
  byId("undo").disabled = !undo;
  byId("redo").disabled = !redo;
  Object.assign(byId("save"), { hidden: !model.file, disabled: !model.unsaved });
  byId("show-exports").disabled = model.labels.length === 0;

  // Once for each model, so that Cancel holds.
  const sheet = currentSheet();
  const wanted = sheet && !sheet.fresh && model.labels.length > 0 ? `${ui.task} ${sheet.id} ${model.key}` : null;
  if (wanted && wanted !== asked) act(`${ui.task}/search`, { sheet: sheet.id, box: inView(sheet) });
  asked = wanted;
});

function escape() {
  if (editor.box) end();
  else if (byId("messages").children.length) for (const message of [...byId("messages").children]) message.querySelector("button").click();
  else if (store.state.progress) act("cancel");
  else choose({ hit: null });
}

// A key presses the control that names it in data-key, if that can be seen.
addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]") || event.altKey || !store.state) return;
  if (event.key === "Escape") return escape();
  const letter = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const key = event.ctrlKey || event.metaKey ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${letter}` : letter;
  const control = [...document.querySelectorAll(`[data-key~="${CSS.escape(key)}"]`)].find((one) => one.parentElement.checkVisibility());
  if (!control || (isTyping(event) && key !== "Ctrl+s")) return;
  event.preventDefault();
  control.click();
});

for (const task of ["find", "inspect"]) byId(`task-${task}`).onclick = () => choose({ task, hit: null });
for (const id of ["undo", "redo", "save"]) byId(id).onclick = () => act(id);
for (const button of document.querySelectorAll("[data-closes]")) button.onclick = () => button.closest("dialog").close();
byId("show-keys").onclick = () => byId("keys").showModal();
byId("show-settings").onclick = () => {
  const { min_score, mirror } = store.state.model.settings;
  byId("min-score").value = min_score;
  byId("mirror").checked = mirror;
  byId("settings").showModal();
};

function fromSettings(path, body) {
  byId("settings").close();
  act(path, body);
  return false;
}
byId("settings-form").onsubmit = () => fromSettings("settings", { min_score: byId("min-score").valueAsNumber, mirror: byId("mirror").checked });
byId("afresh").onclick = () => fromSettings("afresh");
byId("close-all").onclick = () => fromSettings("close");

refresh();
