// Replacing parts of the page without losing the keyboard's place in them.

export const element = (id) => document.getElementById(id);

// A long list is one tab stop, and the arrow keys move within it.
const LISTS = "ul, tbody";
const items = (list) => [...list.querySelectorAll("button")];

function makeTabStop(item, list) {
  for (const other of list.querySelectorAll("button:not([tabindex='-1'])")) other.tabIndex = -1;
  if (item) item.tabIndex = 0;
}

/** Finds the successor of the focused control: by its key, or by its place in a list. */
function focusFinder(holder) {
  const focused = document.activeElement;
  if (!holder.contains(focused)) return null;
  const [key, list] = [focused.dataset.key, focused.closest(LISTS)];
  if (key || !list) return () => key && holder.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const [which, place] = [[...holder.querySelectorAll(LISTS)].indexOf(list), items(list).indexOf(focused)];
  return () => {
    const now = holder.querySelectorAll(LISTS)[which];
    return now && (items(now)[place] ?? items(now).at(-1));
  };
}

/** Runs `change`, which replaces what is in `holder`. If the focus was there, it goes to `prefer()` or stays put. */
export function keepingFocus(holder, change, prefer) {
  const [focused, find] = [document.activeElement, focusFinder(holder)];
  change();
  for (const list of holder.querySelectorAll(LISTS)) makeTabStop(list.querySelector("button"), list);
  if (!find || (focused.isConnected && !prefer)) return;
  const next = (prefer ?? find)() || holder;
  next.focus({ preventScroll: true });
}

export function listenToLists() {
  document.addEventListener("focusin", ({ target }) => {
    if (target.matches("button") && target.closest(LISTS)) makeTabStop(target, target.closest(LISTS));
  });
  document.addEventListener("keydown", (event) => {
    const list = event.target.matches("button") && event.target.closest(LISTS);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
    if (!list || !step) return;
    event.preventDefault();
    const all = items(list);
    all[Math.max(0, Math.min(all.length - 1, all.indexOf(event.target) + step))].focus();
  });
}

export function download(text, name) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
