"use strict";
// Only one page of cards is in the document at a time. The filters live in the address, so Back and reload keep them.
const PAGE_SIZE = 60;
const FEW_CROPS = 6; // a card with more takes a whole row
const FIRST_CROPS = 48;
const FILTERS = ["search", "status", "label", "order"];
const statuses = byId("cards").dataset.statuses.split(",");
const failures = byId("cards").dataset.failures.split(",");
const cards = byId("data").textContent.split("\n").filter(Boolean).map((line) => JSON.parse(line));
byId("data").remove();

const scores = (card) => card.hits.filter((hit) => hit.status !== "near" && hit.score !== null).map((hit) => hit.score);
const extreme = (card, pick) => (scores(card).length ? scores(card).reduce((a, b) => pick(a, b)) : -1);
const orders = {
  "": (a, b) => statuses.indexOf(a.status) - statuses.indexOf(b.status),
  name: (a, b) => naturally(a.name, b.name),
  lowest: (a, b) => extreme(a, Math.min) - extreme(b, Math.min),
  highest: (a, b) => extreme(b, Math.max) - extreme(a, Math.max),
};
const byScore = (a, b) => (b.score ?? 0) - (a.score ?? 0);
const hitOrders = { lowest: (a, b) => byScore(b, a), highest: byScore };
const hitRank = (hit) => ({ fail: 0, near: 2 })[hit.status] ?? 1;
let start = 0;
let enlarged = { views: [], at: 0 };

const lines = (texts) => element("ul", {}, ...texts.map((text) => element("li", {}, text)));
const marked = (card) => card.hits.filter((hit) => hit.mark);

function wholeView(card) {
  const shapes = () => [...marked(card).map((hit) => markShape(hit.mark)), ...card.faults.map(faultShape)];
  return { name: card.name, lines: card.lines, draw: () => view(card.image, [0, 0, ...card.size], shapes()) };
}

/** The full-resolution views of a card: each hit followed by its faults, and what belongs to no hit. */
function closeUps(card) {
  const ofFault = (fault, shapes) =>
    ({ ...fault, kind: "fail", caption: [swatch(fault.colour), " ", fault.kind], title: fault.text, lines: [fault.text], shapes });
  const ofHit = (hit) => {
    const shapes = () => [markShape(hit.mark)];
    const title = hit.status === "near" ? `near miss: ${hit.label}` : hit.label;
    const caption = [swatch(hit.mark.colour), ` ${hit.score?.toFixed(2) ?? ""} `, hit.status === "near" ? "near miss" : hit.label];
    const own = { ...hit.mark, kind: hit.status, caption, title, lines: hit.lines, shapes };
    return [own, ...hit.mark.faults.map((fault) => ofFault(fault, shapes))];
  };
  return [...card.faults.map((fault) => ofFault(fault, () => [faultShape(fault)])), ...marked(card).flatMap(ofHit)]
    .filter((one) => one.crop)
    .map((one) => ({ ...one, name: `${card.name}: ${one.title}`, draw: () => view(one.crop, one.window, one.shapes()) }));
}

function enlarge(views, at) {
  enlarged = { views, at };
  const one = views[at];
  byId("enlarged-name").textContent = one.name;
  byId("enlarged").classList.toggle("close-up", Boolean(one.crop));
  const dimensions = one.dimensions ? dimensionsTable(one.dimensions) : "";
  byId("enlarged-body").replaceChildren(one.draw(), lines(one.lines), dimensions);
  byId("back").disabled = at === 0;
  byId("forward").disabled = at === views.length - 1;
  if (!byId("enlarged").open) byId("enlarged").showModal();
}

function step(by) {
  if (enlarged.views[enlarged.at + by]) enlarge(enlarged.views, enlarged.at + by);
}

/** The first few items in a container, and a button that shows the rest. */
function unfolding(container, items, first, draw) {
  container.append(...items.slice(0, first).map(draw));
  const more = element("button", { className: "more" }, `Show ${items.length - first} more`);
  more.onclick = () => {
    for (const item of items.slice(first)) container.append(draw(item));
    more.remove();
    container.children[first].focus();
  };
  return items.length ? [container, items.length > first && more] : [];
}

function counts(card) {
  const counted = Map.groupBy(card.hits.filter((hit) => hit.status !== "near" && hit.mark), (hit) => hit.label);
  const entry = ([label, hits]) => element("span", {}, swatch(hits[0].mark.colour), ` ${hits.length} × ${label}`);
  return counted.size > 0 && element("p", { className: "key counts" }, ...[...counted].sort((a, b) => naturally(a[0], b[0])).map(entry));
}

function article(card) {
  const crops = closeUps(card);
  const views = card.image ? [wholeView(card), ...crops] : [];
  const opener = (one) => ({ ariaLabel: `Enlarge ${one.name}`, title: one.lines[0] ?? "", onclick: () => enlarge(views, views.indexOf(one)) });
  const crop = (one) => cropButton(one.draw(), one.caption, { className: `crop ${one.kind}`, ...opener(one) });
  const example = ({ image, text }) =>
    element("figure", { className: "crop", title: text }, view(image, [0, 0, 1, 1], []), element("figcaption", { className: "caption" }, text));
  // A hit that has a crop tells the rest when it is enlarged.
  const told = card.hits.flatMap((hit) => hit.lines.slice(hit.mark?.crop && hit.status !== "fail" ? Infinity : 0));
  return element(
    "article",
    { className: crops.length > 2 * FEW_CROPS ? "wide" : "" },
    card.image && element("button", { className: "whole", ...opener(views[0]) }, views[0].draw()),
    element(
      "div",
      { className: "about" },
      element("h3", {}, element("span", { className: failures.includes(card.status) ? "status bad" : "status" }, card.status), card.name),
      counts(card),
      ...unfolding(lines([]), [...card.lines, ...told], FEW_CROPS, (text) => element("li", { tabIndex: -1 }, text)),
      ...unfolding(element("div", { className: "crops" }), crops, FIRST_CROPS, crop),
      card.nearest.length > 0 && element("p", { className: "quiet" }, "Nearest taught examples, and their distances:"),
      card.nearest.length > 0 && element("div", { className: "crops" }, ...card.nearest.map(example)),
    ),
  );
}

function chosenCards({ search, status, label, order }) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const mentions = (card) => {
    const text = [card.name, card.status, ...card.lines, ...card.hits.flatMap((hit) => hit.lines)].join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const inOrder = hitOrders[order] ?? ((a, b) => hitRank(a) - hitRank(b) || byScore(a, b));
  return cards
    .filter((card) => !status || card.status === status)
    .map((card) => ({ ...card, hits: card.hits.filter((hit) => !label || hit.label === label).sort(inOrder) }))
    .filter((card) => (!label || card.hits.length > 0) && (words.length === 0 || mentions(card)))
    .sort(orders[order]);
}

function show(first) {
  const filters = Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
  const chosen = chosenCards(filters);
  start = first > 0 && first < chosen.length ? first : 0;
  const page = chosen.slice(start, start + PAGE_SIZE);
  byId("cards").replaceChildren(...page.map(article));
  byId("place").value = page.length ? `${start + 1} to ${start + page.length} of ${chosen.length}` : "no pictures";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= chosen.length;
  byId("clear").disabled = !Object.values(filters).some(Boolean);
  const address = new URLSearchParams(Object.entries({ ...filters, start }).filter(([, value]) => value));
  history.replaceState(null, "", `#${address}`);
}

function showAddress(hash) {
  const wanted = new URLSearchParams(hash.slice(1));
  for (const id of FILTERS) {
    byId(id).value = wanted.get(id) ?? "";
    if (byId(id).selectedIndex < 0) byId(id).value = "";
  }
  show(Number(wanted.get("start")));
}

function turn(by) {
  show(start + by * PAGE_SIZE);
  byId("list").scrollIntoView();
}

function showOverlay(shown) {
  document.body.classList.toggle("bare", !shown);
  for (const box of document.querySelectorAll("input.overlay")) box.checked = shown;
}

function sortTable(head) {
  const body = head.closest("table").tBodies[0];
  const direction = head.ariaSort === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.ariaSort = null;
  head.ariaSort = direction > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[head.cellIndex].textContent;
  const number = (row) => parseFloat(text(row).replaceAll(",", ""));
  const compare = (a, b) => number(a) - number(b) || naturally(text(a), text(b));
  for (const row of [...body.rows].sort((a, b) => direction * compare(a, b))) body.append(row);
}

for (const status of statuses) {
  if (cards.some((card) => card.status === status)) byId("status").add(new Option(status, status));
}
for (const label of [...new Set(cards.flatMap((card) => card.hits.map((hit) => hit.label)))].sort(naturally)) {
  byId("label").add(new Option(label, label));
}
for (const head of document.querySelectorAll("th")) head.onclick = () => sortTable(head);
for (const box of document.querySelectorAll("input.overlay")) box.onchange = () => showOverlay(box.checked);
for (const id of FILTERS) byId(id).oninput = () => show(0);
byId("controls").onsubmit = () => false;
byId("clear").onclick = () => {
  showAddress("");
  byId("search").focus();
};
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("back").onclick = () => step(-1);
byId("forward").onclick = () => step(1);
byId("close").onclick = () => byId("enlarged").close();
onkeydown = (event) => {
  if (isTyping(event) || event.target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key.toLowerCase() === "o") showOverlay(document.body.classList.contains("bare"));
  if (byId("enlarged").open && event.key === "ArrowLeft") step(-1);
  if (byId("enlarged").open && event.key === "ArrowRight") step(1);
};
// An outline would make a half-erased symbol look whole, so it starts switched on only where there are faults to show.
showOverlay(document.querySelector("input.overlay")?.defaultChecked ?? false);
onhashchange = () => showAddress(location.hash);
showAddress(location.hash);
