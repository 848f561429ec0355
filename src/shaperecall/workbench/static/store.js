// The server's state, this tab's own choices, and the requests that keep the two in step.

const BUSY_POLL = 120; // milliseconds
const IDLE_POLL = 1000;
const FEW_MESSAGES = 3;
const LOST = "The workbench has stopped. Start it again and open the address that it prints: your work is kept.";

const address = new URLSearchParams(location.hash.slice(1));

/** What this tab shows. It lives in the address, so a reload keeps it. */
export const ui = {
  task: address.get("task") === "inspect" ? "inspect" : "find",
  sheet: address.get("sheet"),
  label: address.get("label"),
  hit: null, // the chosen one: its sheet and box
};

/** `state` is the server's. `page` is what is drawn on the sheet on show, once that has come. */
export const store = { state: null, page: null };

const renderers = [];
let timer;
let posts = Promise.resolve();
let refreshes = Promise.resolve();

export function onChange(render) {
  renderers.push(render);
}

export function render() {
  if (store.state?.task === ui.task) for (const one of renderers) one(store.state);
}

export const currentSheet = () => store.state.sheets.find((sheet) => sheet.id === ui.sheet);
export const sheetName = (sheet) => (sheet.pages > 1 ? `${sheet.name}, page ${sheet.page}` : sheet.name);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export async function send(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(LOST)));
  if (response.ok) return response;
  const text = await response.text();
  throw new Error(text.charAt(0).toUpperCase() + text.slice(1));
}

export const get = async (path, query = {}) => (await send(`${path}?${new URLSearchParams(query)}`)).json();

/** Ask for a change, and show the state that follows. It throws what the server refused. */
export async function post(path, body = {}) {
  // In turn, so that an undo cannot overtake the decision that it is meant for.
  const request = () => send(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const response = await (posts = posts.then(request, request));
  const { remark, problems = [] } = await response.json();
  sayAll(remark ? [remark] : problems);
  await refresh();
}

/** As `post`, for a control that has no place of its own for a refusal. */
export const act = (path, body) => post(path, body).catch((error) => say(error.message));

export function say(text) {
  if ([...byId("messages").children].some((shown) => shown.firstChild.textContent === text)) return;
  const dismiss = element("button", { className: "small", onclick: () => message.remove() }, "Dismiss");
  const message = element("p", {}, element("span", {}, text), dismiss);
  byId("messages").append(message);
}

/** Several messages, of which all but the first few are folded away. */
export function sayAll(texts) {
  texts.slice(0, FEW_MESSAGES).forEach(say);
  const rest = texts.slice(FEW_MESSAGES).map((text) => element("div", {}, text));
  if (rest.length) say(element("details", {}, element("summary", {}, `${rest.length} more`), ...rest));
}

/** Change what this tab shows. The promise is kept once the chosen sheet's hits have come. */
export function choose(changes) {
  if (!store.state) return Promise.resolve();
  const other = ["task", "sheet"].some((name) => name in changes && changes[name] !== ui[name]);
  Object.assign(ui, changes);
  if (other) store.page = null;
  settle();
  render();
  return other ? refresh() : Promise.resolve();
}

/** Fetch whatever is out of date. Calls take turns, so that an old answer never follows a new one. */
export function refresh() {
  const began = performance.now();
  refreshes = refreshes.then(fetchChanges).catch((error) => say(error.message)).finally(() => {
    clearTimeout(timer);
    // With thousands of pages a refresh takes a while, and the search should have most of the time.
    timer = setTimeout(refresh, store.state?.progress ? Math.min(BUSY_POLL + 3 * (performance.now() - began), 2 * IDLE_POLL) : IDLE_POLL);
  });
  return refreshes;
}

async function fetchChanges() {
  const task = ui.task;
  const response = await send(`${task}/state?seen=${store.state?.task === task ? store.state.version : -1}`);
  if (response.status === 200) {
    const state = await response.json();
    if (store.state === null) sayAll(state.notices);
    // Counts and crops change together, except on a sheet that is still being opened, which may take seconds.
    if (store.page) await fetchPage(state);
    store.state = state;
    settle();
    render();
  }
  if (await fetchPage(store.state)) render();
}

/** Fetch what is drawn on the sheet on show, if a state makes that out of date, and say whether it did. */
async function fetchPage({ task, sheets, model }) {
  const sheet = sheets.find(({ id }) => id === ui.sheet);
  const stamp = sheet && JSON.stringify([task, sheet.id, sheet.key, sheet.decisions, model.key]);
  if (!sheet || store.page?.stamp === stamp) return false;
  const page = await get(`${task}/sheets/${sheet.id}`).catch(() => ({ hits: [], faults: [], boxes: [] })); // the viewer says why
  if (ui.task === task && ui.sheet === sheet.id) store.page = { ...page, stamp };
  return true;
}

/** Fall back on the first sheet and label where the chosen ones are gone. */
function settle() {
  const { sheets, model } = store.state;
  if (!currentSheet()) {
    Object.assign(ui, { sheet: sheets[0]?.id ?? null, hit: null });
    store.page = null;
  }
  if (!model.labels.some((label) => label.name === ui.label)) ui.label = model.labels.at(-1)?.name ?? null;
  const kept = Object.entries({ task: ui.task, sheet: ui.sheet, label: ui.label }).filter(([, value]) => value !== null);
  history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
}

/** Fill a container anew if `stamp` differs from last time. The focus stays on the control with the same `data-id`. */
export function rebuild(container, stamp, build) {
  const text = JSON.stringify(stamp);
  if (container.builtFor === text) return;
  container.builtFor = text;
  const focused = container.contains(document.activeElement) && document.activeElement.dataset.id;
  const fragment = new DocumentFragment();
  for (const child of build()) if (child) fragment.append(child);
  container.replaceChildren(fragment);
  if (focused) container.querySelector(`[data-id="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

export function identified(made, id) {
  made.dataset.id = id;
  return made;
}

/** A function that gives what `load` last fetched for a stamp, or null, and renders again when a newer answer comes. */
export function latest(load) {
  let wanted;
  let held = null;
  return (stamp) => {
    const text = JSON.stringify(stamp);
    if (wanted !== text) {
      wanted = text;
      load().then((value) => wanted === text && ((held = { value, stamp: text }), render()), (error) => say(error.message));
    }
    return held;
  };
}
