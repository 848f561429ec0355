// The chosen label's hits and near misses as crops, and the decisions about them.
import { act, choose, currentSheet, get, latest, onChange, rebuild, render, sheetName, store, ui } from "./store.js";
import { reveal } from "./viewer.js";

const GROUPS = { found: "Hits", near: "Near misses, not counted", rejected: "Rejected or left out" };
const STEP = 200; // crops of a group that are shown at first, and added at a time

let most = STEP;
let listed = []; // the hits on show, in order
let buttons = [];
let marked = null;
const everywhere = latest(() => get("review", { label: ui.label, order: byId("order").value, most }));

const holds = ({ box }, other) => [0, 1].every((n) => Math.abs(box[n] + box[n + 2] - other.box[n] - other.box[n + 2]) <= box[n + 2] - box[n]);
const apart = (a, b) => a.box.reduce((sum, side, n) => sum + Math.abs(side - b.box[n]), 0);

/** The chosen hit is known by its place, since each search gives new hits. */
function chosen() {
  const there = listed.filter((hit) => hit.sheet === ui.hit?.sheet && holds(hit, ui.hit) && holds(ui.hit, hit));
  return there.sort((a, b) => apart(a, ui.hit) - apart(b, ui.hit))[0];
}

async function go(hit) {
  if (!hit) return;
  await choose({ sheet: hit.sheet, hit });
  reveal(hit.box);
}

function step(by) {
  const at = listed.indexOf(chosen());
  go(listed[at < 0 ? 0 : at + by]);
}

function decide(kind, label) {
  const hit = chosen();
  // On to the next of its group: a decision may move this one to another.
  const next = listed[listed.indexOf(hit) + 1];
  go(next?.status === hit.status ? next : hit);
  act(`decide/${kind}`, { sheet: hit.sheet, box: hit.box, label: label ?? hit.label });
}

function crop(hit) {
  const score = hit.score?.toFixed(2) ?? "";
  const decided = hit.decision && element("span", { className: "decided" }, hit.decision.kind);
  const ariaLabel = [hit.label, score, hit.status === "near" && "near miss", hit.decision?.kind].filter(Boolean).join(", ");
  const picture = view(hit.crop, hit.window, [markShape(hit)]);
  return cropButton(picture, [decided || score], { className: `crop ${hit.status}`, ariaLabel, title: ariaLabel, tabIndex: -1, onclick: () => go(hit) });
}

function group(status, hits, total, shortcut) {
  if (total === 0 && status !== "found") return [];
  const made = hits.map(crop);
  listed.push(...hits);
  buttons.push(...made);
  const more = () => ((most += STEP), render());
  return [
    element("header", {}, element("h3", {}, GROUPS[status], element("span", { className: "quiet" }, ` ${total}`)), shortcut),
    element("div", { className: "crops", role: "group", ariaLabel: GROUPS[status] }, ...made),
    total > hits.length && element("button", { onclick: more }, `Show more of the other ${total - hits.length}`),
  ];
}

function groups(hits, totals) {
  [listed, buttons, marked] = [[], [], null];
  const sign = byId("order").value === "lowest" ? 1 : -1;
  const own = hits.filter((hit) => hit.label === ui.label).sort((a, b) => sign * ((a.score ?? 1) - (b.score ?? 1)));
  const near = own.find((hit) => hit.status === "near");
  const toNear = near && element("button", { className: "small", onclick: () => go(near) }, "To the near misses");
  const parts = Object.keys(GROUPS).flatMap((status) => {
    const those = own.filter((hit) => hit.status === status);
    return group(status, those.slice(0, most), totals?.[status] ?? those.length, status === "found" && toNear);
  });
  const failed = currentSheet().status === "error" && element("p", { className: "problem" }, store.page?.note);
  return [failed, ...parts];
}

function describe(hit) {
  const sheet = store.state.sheets.find(({ id }) => id === hit.sheet);
  const pose = hit.score === null ? ["not found by the model"] : [`score ${hit.score.toFixed(2)}`, `${Math.round(hit.angle) % 360}°`, `size ${Math.round(100 * hit.scale)}%`];
  return [...pose, hit.mirrored && "mirrored", byId("scope").value === "all" && sheet && sheetName(sheet)].filter(Boolean).join(" · ");
}

function showChosen(hadFocus) {
  const hit = chosen();
  const button = buttons[listed.indexOf(hit)];
  if (marked !== (button ?? false)) {
    for (const one of buttons) Object.assign(one, { ariaCurrent: one === button, tabIndex: one === (button ?? buttons[0]) ? 0 : -1 });
    button?.scrollIntoView({ block: "nearest" });
    if (hadFocus) (button ?? buttons[0])?.focus({ preventScroll: true });
    marked = button ?? false;
  }
  for (const id of ["accept", "reject", "leave-out", "relabel"]) byId(id).disabled = !hit;
  byId("withdraw").disabled = !hit?.decision;
  byId("chosen-text").textContent = hit ? describe(hit) : "Choose a crop, or box a missed copy.";
}

onChange(({ model, sheets }) => {
  if (ui.task !== "find" || ui.label === null || !currentSheet()) return;
  const hadFocus = byId("review").contains(document.activeElement);
  const options = [ui.label, byId("order").value, most];
  if (byId("scope").value === "all") {
    const shown = everywhere([...options, model.key, sheets.map((sheet) => [sheet.key, sheet.decisions])]);
    if (shown) rebuild(byId("review"), shown.stamp, () => groups(shown.value.hits, shown.value.totals));
  } else {
    rebuild(byId("review"), [...options, store.page?.stamp], () => groups(store.page?.hits ?? []));
  }
  const others = model.labels.filter(({ name }) => name !== ui.label);
  rebuild(byId("relabel"), others, () => [new Option("Accept as…", ""), ...others.map(({ name }) => new Option(name, name))]);
  byId("relabel").hidden = others.length === 0;
  showChosen(hadFocus);
});

byId("review").onkeydown = (event) => {
  const grid = event.target.closest(".crops");
  const columns = grid ? getComputedStyle(grid).gridTemplateColumns.split(" ").length : 0;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!by) return;
  event.preventDefault();
  step(by);
};
byId("scope").onchange = byId("order").onchange = render;
byId("previous-hit").onclick = () => step(-1);
byId("next-hit").onclick = () => step(1);
byId("accept").onclick = () => decide("accepted");
byId("reject").onclick = () => decide("rejected");
byId("leave-out").onclick = () => decide("left out");
byId("withdraw").onclick = () => act("withdraw", { id: chosen().decision.id });
byId("relabel").onchange = () => {
  const label = byId("relabel").value;
  byId("relabel").value = "";
  byId("relabel").blur();
  decide("accepted", label);
};
