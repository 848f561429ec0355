// The labels with their counts, and what the chosen one was taught from.
import { edit } from "./editor.js";
import { act, choose, counted, currentSheet, get, identified, latest, onChange, post, rebuild, say, store, ui } from "./store.js";
import { reveal } from "./viewer.js";

const examples = latest(() => get("examples", { label: ui.label }));

function labelRow({ name, colour }, here, all, state) {
  const figure = (value, fresh) => element("span", { className: fresh ? "number" : "number stale" }, value ?? 0);
  const button = element(
    "button",
    { className: "item", title: name, ariaCurrent: name === ui.label, onclick: () => choose({ label: name, hit: null }) },
    swatch(colour),
    element("span", { className: "name" }, name),
    figure(here.get(name), currentSheet().fresh),
    state.sheets.length > 1 && figure(all.get(name), state.sheets.every((sheet) => sheet.fresh)),
  );
  return element("li", {}, identified(button, name));
}

async function visit({ id, sheet, box }) {
  if (!store.state.sheets.some((open) => open.id === sheet)) return say("The page that this was taught from is no longer open.");
  await choose({ sheet, hit: null });
  const drawn = store.page?.boxes.find((one) => one.id === id);
  await reveal(drawn?.box ?? box);
  if (!drawn) return choose({ hit: { sheet, box } });
  edit(drawn);
  byId("viewer").focus();
}

function exampleCrop({ crop, window, path, ignored, origin }, n, colour) {
  const shapes = [shape("path", { class: "ignored", d: ignored }), shape("path", { class: "outline", d: path, color: colour })];
  const title = origin ? "The edges that were learned. Click to go to its box." : "The edges that were learned";
  return identified(cropButton(view(crop, window, shapes), [origin?.kind ?? "in the model"], { className: "crop", title, onclick: () => origin && visit(origin) }), n);
}

onChange((state) => {
  const { labels, key } = state.model;
  byId("first-step").hidden = labels.length > 0;
  for (const id of ["labels-part", "label", "choices"]) byId(id).hidden = labels.length === 0;
  if (ui.task !== "find" || labels.length === 0 || !currentSheet()) return;

  const [here, all] = [new Map(currentSheet().counts), new Map()];
  for (const [name, count] of state.sheets.flatMap((sheet) => sheet.counts)) all.set(name, count + (all.get(name) ?? 0));
  const stale = state.sheets.filter((sheet) => !sheet.fresh).length;
  rebuild(byId("labels"), [labels, [...here], [...all], ui.label, currentSheet().fresh, stale, state.sheets.length], () => labels.map((label) => labelRow(label, here, all, state)));
  byId("all-head").hidden = byId("scope").hidden = state.sheets.length === 1;
  byId("unsearched").hidden = state.sheets.length === 1 && (stale === 0 || Boolean(state.progress));
  byId("unsearched-text").textContent = stale ? `${counted(stale, "page")} to search` : "All pages are searched";
  byId("search-all").disabled = stale === 0;

  byId("label-name").textContent = ui.label;
  const shown = examples([key, ui.label]);
  const { colour } = labels.find(({ name }) => name === ui.label);
  if (shown) rebuild(byId("examples"), shown.stamp, () => shown.value.map((example, n) => exampleCrop(example, n, colour)));
});

byId("search-all").onclick = () => act("find/search");
byId("forget").onclick = () => act("rename", { label: ui.label });
byId("rename").onclick = () => {
  byId("new-name").value = ui.label;
  byId("rename-problem").textContent = "";
  byId("renaming").showModal();
  byId("new-name").select();
};
byId("rename-form").onsubmit = async (event) => {
  event.preventDefault();
  const label = byId("new-name").value.trim();
  try {
    if (label !== ui.label) await post("rename", { label: ui.label, new: label });
    choose({ label });
    byId("renaming").close();
  } catch (error) {
    byId("rename-problem").textContent = error.message;
  }
};
