// The list of pages, and the ways to add to it.
import { act, choose, counted, currentSheet, identified, onChange, rebuild, refresh, say, sayAll, sheetName, store, ui } from "./store.js";

export const total = (sheet) => sheet.counts.reduce((sum, [, count]) => sum + count, 0);
export const statusBadge = (status) => element("span", { className: status === "pass" ? "status" : "status bad" }, status);

function outcome(sheet) {
  if (sheet.status === "error" || (sheet.status && ui.task === "inspect")) return statusBadge(sheet.status);
  return element("span", { className: "quiet" }, sheet.status && total(sheet));
}

function row(sheet) {
  const result = outcome(sheet);
  result.classList.toggle("stale", !sheet.fresh);
  const name = element("span", { className: "name" }, sheet.pages > 1 ? `Page ${sheet.page}` : sheet.name);
  const onclick = () => choose({ sheet: sheet.id, hit: null });
  const button = element("button", { className: sheet.pages > 1 ? "item leaf" : "item", title: sheet.file, ariaCurrent: sheet.id === ui.sheet, tabIndex: sheet.id === ui.sheet ? 0 : -1, onclick }, name, result);
  return [sheet.pages > 1 && sheet.page === 1 && element("p", { className: "file name quiet", title: sheet.file }, sheet.name), identified(button, sheet.id)];
}

function turn(by) {
  const { sheets } = store.state;
  const sheet = sheets[sheets.indexOf(currentSheet()) + by];
  if (sheet) choose({ sheet: sheet.id, hit: null });
}

function showProgress({ progress, ready, sheets }) {
  byId("progress").hidden = ready && !progress;
  byId("progress").classList.toggle("preparing", !ready);
  byId("cancel").hidden = !ready;
  if (!ready) byId("progress-text").textContent = "Getting ready. After an install this takes a minute.";
  if (!ready || !progress) return;
  const sheet = sheets.find(({ id }) => id === progress.sheet);
  const doing = progress.task === "find" ? "Searching" : "Inspecting";
  byId("progress-text").textContent = progress.total > 1 ? `${doing} ${progress.done + 1} of ${counted(progress.total, "page")}` : `${doing} ${sheet ? sheetName(sheet) : ""}`;
  if (progress.done + progress.share > 0) byId("progress-bar").value = (progress.done + progress.share) / progress.total;
  else byId("progress-bar").removeAttribute("value");
}

let listed = null;
onChange((state) => {
  const list = byId("sheets");
  rebuild(list, state.sheets.map(({ id }) => id), () => state.sheets.map(() => element("li")));
  state.sheets.forEach((sheet, n) => rebuild(list.children[n], [sheet, ui.task, sheet.id === ui.sheet], () => row(sheet)));
  if (listed !== ui.sheet) {
    const current = list.querySelector('[aria-current="true"]');
    current?.scrollIntoView({ block: "nearest" });
    if (list.contains(document.activeElement)) current.focus();
  }
  listed = ui.sheet;
  byId("limit").textContent = `${state.uploadBytes / 2 ** 30} GB`;
  showProgress(state);
});

/** Do something that opens files, and go to the first page that it added. */
async function opening(action) {
  const before = new Set(store.state.sheets.map(({ id }) => id));
  await action();
  const added = store.state.sheets.find(({ id }) => !before.has(id));
  if (added) choose({ sheet: added.id, hit: null });
}

/** Send files, given as [name, File] pairs. Only XMLHttpRequest tells how far an upload has come. */
function receive(files) {
  const visible = files.filter(([name]) => !name.split("/").some((part) => part.startsWith(".")) && !/(Thumbs\.db|desktop\.ini)$/i.test(name));
  if (visible.length === 0) return say("There are no files in that.");
  if (visible.reduce((sum, [, file]) => sum + file.size, 0) > store.state.uploadBytes) {
    return say(`That is past the limit of ${byId("limit").textContent} for one drop. Name such files on the command line: shaperecall open FILES`);
  }
  const form = new FormData();
  for (const [name, file] of visible.sort((a, b) => naturally(a[0], b[0]))) form.append("files", file, name);
  const request = new XMLHttpRequest();
  const bar = element("progress", { ariaLabel: "Upload" });
  const cancel = element("button", { className: "small", onclick: () => request.abort() }, "Cancel");
  const message = element("p", {}, element("span", {}, `Opening ${counted(visible.length, "file")}`), bar, cancel);
  byId("messages").append(message);
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onerror = () => say("The files could not be sent.");
  request.onload = () => sayAll(request.status === 200 ? JSON.parse(request.response).problems : [request.response]);
  request.open("POST", "files");
  request.send(form);
  return opening(() => new Promise((resolve) => (request.onloadend = resolve)).then(() => message.remove()).then(refresh));
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) found.push(...some);
  return (await Promise.all(found.map(filesIn))).flat();
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : [[item.getAsFile().name, item.getAsFile()]]));
  await Promise.all(found).then((files) => receive(files.flat()), (error) => say(`That could not be read: ${error.message}`));
});
for (const button of document.querySelectorAll("[data-chooses]")) button.onclick = () => byId(button.dataset.chooses).click();
for (const input of [byId("files"), byId("folder")]) {
  input.onchange = () => {
    receive([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.value = "";
  };
}
for (const button of document.querySelectorAll("[data-sample]")) {
  button.onclick = () => opening(() => choose({ task: button.dataset.task }).then(() => act(`samples/${button.dataset.sample}`)));
}
byId("previous-sheet").onclick = () => turn(-1);
byId("next-sheet").onclick = () => turn(1);
byId("sheets").onkeydown = (event) => {
  if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
  event.preventDefault();
  turn(event.key === "ArrowUp" ? -1 : 1);
};
byId("close-file").onclick = () => act("close", { sheet: ui.sheet });
byId("cancel").onclick = () => act("cancel");
