// Verdicts: the tally, the way from failure to failure, and each part's faults and dimensions.
import { statusBadge } from "./pages.js";
import { act, choose, counted, currentSheet, identified, onChange, rebuild, sheetName, store, ui } from "./store.js";
import { reveal } from "./viewer.js";

const failed = (sheet) => sheet.status === "fail" || sheet.status === "error";

/** The failure before (-1) or after (1) the sheet on show, going round at the ends. */
function failure(by) {
  const { sheets } = store.state;
  const at = sheets.indexOf(currentSheet());
  const others = [...sheets.slice(at + 1), ...sheets.slice(0, at)];
  return by > 0 ? others.find(failed) : others.findLast(failed);
}

function show({ box }) {
  choose({ hit: { sheet: ui.sheet, box } });
  reveal(box);
}

function faultLine(fault, shapes, id) {
  if (!fault.crop) return element("p", { className: "problem" }, fault.text);
  const button = element("button", { className: "fault-line", onclick: () => show(fault) }, view(fault.crop, fault.window, shapes), fault.text);
  return identified(button, id);
}

/** The part that G marks: the one that holds the chosen place, or else the first that fails. */
function inHand(parts) {
  const [x, y] = ui.hit ? [0, 1].map((n) => (ui.hit.box[n] + ui.hit.box[n + 2]) / 2) : [];
  return parts.find(({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]) ?? parts[0];
}

async function toggleGood({ decision, sheet, box, label }) {
  const allInspected = store.state.sheets.every(({ status }) => status);
  await (decision ? act("withdraw", { id: decision.id }) : act("decide/good", { sheet, box, label }));
  if (allInspected) await act("inspect/search").then(() => act("inspect/search", { sheet }));
}

function partCard(part, n, parts) {
  const keyed = part === inHand(parts);
  const onclick = () => toggleGood(part);
  const title = "Teach the model that parts may look like this";
  const good = element("button", { className: "small", title, ariaPressed: Boolean(part.decision), onclick }, part.decision ? "Marked as good " : "Mark as good ", keyed && element("kbd", {}, "G"));
  if (keyed) good.dataset.key = "g";
  const name = element("button", { className: "item", onclick: () => show(part) }, statusBadge(part.status), element("b", { className: "name" }, part.label));
  const open = parts.length === 1 || part.status === "fail";
  return element(
    "section",
    { className: "part", ariaLabel: `${part.label}: ${part.status}` },
    element("header", {}, identified(name, `part ${n}`), identified(good, `good ${n}`)),
    element("p", { className: "quiet", title: "The worst difference, over what is allowed there" }, `Deviation ${part.deviation.toFixed(2)}, where 1 is the limit`),
    ...part.faults.map((fault, m) => faultLine(fault, [markShape(part)], `fault ${n} ${m}`)),
    part.dimensions && element("details", { open }, element("summary", {}, "Dimensions"), dimensionsTable(part.dimensions)),
  );
}

function verdict(sheet, page) {
  const parts = page.hits.toSorted((a, b) => (b.status === "fail") - (a.status === "fail"));
  return [
    element("header", {}, element("h2", {}, sheetName(sheet)), sheet.status && statusBadge(sheet.status)),
    sheet.status === "error" && element("p", { className: "problem" }, page.note),
    ...page.faults.map((fault, n) => faultLine(fault, [faultShape(fault)], `fault ${n}`)),
    ...parts.map(partCard),
  ];
}

onChange(({ model, sheets }) => {
  const taught = model.labels.length > 0;
  byId("first-part").hidden = taught;
  byId("run").hidden = byId("verdict").hidden = !taught;
  const sheet = currentSheet();
  if (ui.task !== "inspect" || !sheet) return;
  const tally = Map.groupBy(sheets, (one) => (one.fresh ? one.status : "to do"));
  byId("tally").textContent = ["fail", "error", "pass", "to do"].filter((name) => tally.has(name)).map((name) => `${tally.get(name).length} ${name}`).join(", ");
  byId("inspect-all").disabled = !tally.has("to do");
  byId("previous-failure").disabled = byId("next-failure").disabled = !failure(1);
  byId("variation").hidden = model.good === 0;
  byId("variation").textContent = `What may vary is learned from ${counted(model.good, "good part")}.`;
  byId("verdict").classList.toggle("stale", !sheet.fresh);
  rebuild(byId("verdict"), [store.page?.stamp, ui.hit?.box], () => (store.page ? verdict(sheet, store.page) : []));
});

byId("inspect-all").onclick = () => act("inspect/search");
byId("previous-failure").onclick = () => choose({ sheet: failure(-1).id, hit: null });
byId("next-failure").onclick = () => choose({ sheet: failure(1).id, hit: null });
