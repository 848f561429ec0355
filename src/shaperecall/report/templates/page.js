"use strict";
// Only one page of cards is in the document at a time, and users' text is only ever set as text.
const PAGE_SIZE = 60;
const byId = (id) => document.getElementById(id);
const statuses = byId("cards").dataset.statuses.split(" ");
const failures = byId("cards").dataset.failures.split(" ");
const cards = byId("data").textContent.split("\n").filter(Boolean).map((line) => JSON.parse(line));
byId("data").remove();
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const orders = {
  failures: (a, b) => statuses.indexOf(a.status) - statuses.indexOf(b.status),
  name: (a, b) => naturally(a.name, b.name),
  lowest: (a, b) => (a.score ?? -1) - (b.score ?? -1),
  highest: (a, b) => (b.score ?? -1) - (a.score ?? -1),
};
let chosen = [];
let start = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function enlarge(event) {
  byId("enlarged").firstChild.src = event.target.src;
  byId("enlarged").showModal();
}

function article(card) {
  const source = `data:image/jpeg;base64,${card.image}`;
  return element(
    "article",
    { className: failures.includes(card.status) ? "failure" : "" },
    card.image ? element("img", { src: source, alt: card.name, onclick: enlarge }) : "",
    element("h3", {}, element("b", {}, card.status), card.name),
    element("ul", {}, ...card.lines.map((line) => element("li", {}, line))),
  );
}

function show(first) {
  start = first;
  const page = chosen.slice(start, start + PAGE_SIZE);
  byId("cards").replaceChildren(...page.map(article));
  byId("place").value = page.length ? `${start + 1} to ${start + page.length} of ${chosen.length}` : "no pictures";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= chosen.length;
}

function choose() {
  const [search, status, label, order] = ["search", "status", "label", "order"].map((id) => byId(id).value);
  const mentions = (card) => [card.name, ...card.lines].some((text) => text.toLowerCase().includes(search.toLowerCase()));
  chosen = cards.filter((card) => (!status || card.status === status) && (!label || card.labels.includes(label)));
  chosen = (search ? chosen.filter(mentions) : chosen).sort(orders[order]);
  show(0);
}

function sortTable(head) {
  const body = head.closest("table").tBodies[0];
  const direction = (head.dataset.direction = head.dataset.direction === "1" ? -1 : 1);
  const text = (row) => row.cells[head.cellIndex].textContent;
  const compare = (a, b) => parseFloat(text(a)) - parseFloat(text(b)) || naturally(text(a), text(b));
  for (const row of [...body.rows].sort((a, b) => direction * compare(a, b))) body.append(row);
}

for (const status of statuses) {
  if (cards.some((card) => card.status === status)) byId("status").add(new Option(status, status));
}
for (const label of [...new Set(cards.flatMap((card) => card.labels))].sort(naturally)) {
  byId("label").add(new Option(label, label));
}
for (const head of document.querySelectorAll("th")) head.onclick = () => sortTable(head);
byId("controls").oninput = choose;
byId("controls").onsubmit = () => false;
byId("previous").onclick = () => show(start - PAGE_SIZE);
byId("next").onclick = () => show(start + PAGE_SIZE);
byId("enlarged").onclick = () => byId("enlarged").close();
choose();
