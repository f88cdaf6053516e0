// The banner under the header. Each message has a kind, by which it is taken down once it no longer holds.
import { element } from "./dom.js";

let shown = null;

export function notify(kind, message) {
  shown = kind;
  element("notice").hidden = false;
  element("notice-text").textContent = message;
  element("compare").hidden = kind !== "conflict";
}

/** Without `kinds`, whatever is shown. */
export function withdraw(...kinds) {
  if (kinds.length && !kinds.includes(shown)) return;
  shown = null;
  element("notice").hidden = true;
}

/** Runs an action, and shows its failure to the user. */
export const reporting =
  (action) =>
  (...given) =>
    action(...given).catch((error) => notify(error.status ? "refusal" : "failure", error.message));
