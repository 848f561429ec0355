// The dialog with the files to take away, and the command that does the same in a batch.
import { act, counted, get, latest, onChange, rebuild, render, send, store, ui } from "./store.js";

const offered = latest(() => get(`${ui.task}/exports`));

async function download(path, name) {
  byId("exports-problem").textContent = "";
  try {
    const href = URL.createObjectURL(await (await send(`${ui.task}/exports/${path}`)).blob());
    element("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    byId("exports-problem").textContent = error.message;
  }
}

function files({ model }, pdfs, ready) {
  const file = (path, name, text, disabled = !ready) =>
    element("li", {}, element("button", { disabled, title: name, onclick: () => download(path, name) }, name), element("span", { className: "quiet" }, text));
  const counting = ui.task === "find";
  return [
    counting && file("counts", "counts.csv", "How many of each label, page by page"),
    counting ? file("hits", "hits.csv", "Every hit, with your decisions marked") : file("hits", "parts.csv", "Every part, with its verdict and dimensions"),
    ...pdfs.map(([id, name]) => file(`markup/${id}`, name, "A copy with annotations that can be edited")),
    file("model", model.file ?? "model.shapes", "The model, for batches and Python", false),
  ];
}

onChange((state) => {
  if (!byId("exports").open) return;
  const { model, sheets, progress } = state;
  const stale = sheets.filter((sheet) => !sheet.fresh).length;
  byId("exports-wait").hidden = stale === 0;
  byId("exports-wait-text").textContent = `${counted(stale, "page")} ${progress ? "being searched…" : "still to search."}`;
  byId("exports-search").hidden = Boolean(progress);
  const shown = offered([ui.task, sheets.map(({ id }) => id)]);
  if (!shown) return;
  rebuild(byId("downloads"), [shown.stamp, stale === 0], () => files(state, shown.value.pdfs, stale === 0));
  byId("command").textContent = shown.value.command;
  const first = !model.file ? "Put the model beside your files first. " : model.unsaved ? "Save the model first. " : "";
  byId("command-note").textContent = `${first}A batch gives the model's own answers. Where you overruled it, the column “decided” says so.`;
});

const searchAll = () => act(`${ui.task}/search`);

byId("show-exports").onclick = () => {
  byId("exports-problem").textContent = "";
  byId("exports").showModal();
  render();
  if (store.state.sheets.some((sheet) => !sheet.fresh)) searchAll();
};
byId("exports-search").onclick = searchAll;
byId("copy").onclick = () => navigator.clipboard.writeText(byId("command").textContent);
