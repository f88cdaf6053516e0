// Which view the panel shows, its place in the browser's history, and the record that is being typed.
import { element, keepingFocus } from "./dom.js";

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
/** Views in one place share a scroll position. */
const placeOf = (view) => JSON.stringify([view?.name, view?.at, view?.order, view?.row]);
const fieldsOf = (holder) => [...holder.querySelectorAll("[data-input]")].map(({ dataset }) => dataset.input);

export class Panel {
  view = history.state ?? { name: "rules" };
  shown = null;
  #holder = element("panel");
  #lastRecord = { name: "record" };
  #typed = false; // whether the form holds the view's record already
  #scrolls = new Map();

  /** `refresh(soon)` fetches the view. */
  constructor(refresh) {
    this.refresh = refresh;
    addEventListener("popstate", ({ state }) => this.#turnTo(state ?? { name: "rules" }));
    this.#holder.addEventListener("input", ({ target }) => {
      this.#type({ [JSON.parse(target.dataset.input)]: target.value });
      refresh(true);
    });
    this.#holder.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#type({});
      refresh();
    });
  }

  /** A `tab` leads back to the record as it was left. */
  open(view, tab) {
    const next = tab && view.name === "record" ? this.#lastRecord : view;
    if (!same(next, this.view)) history.pushState(next, "");
    this.#turnTo(next);
  }

  #turnTo(view) {
    this.#typed = false;
    this.#keep(view);
    this.refresh();
  }

  #type(fields) {
    this.#typed = true;
    this.#holder.classList.add("typing");
    this.#keep({ ...this.view, record: { ...this.view.record, ...fields } });
  }

  #keep(view) {
    this.view = view;
    if (view.name === "record") this.#lastRecord = view;
  }

  /** `view` is the one that was asked for, with what the server needs to find it after the next edit. */
  show(html, view) {
    const [holder, left] = [this.#holder, this.shown];
    const scroll = () => holder.querySelector(".scroll");
    const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
    this.#keep((this.shown = view));
    if (!same(history.state, view)) history.replaceState(view, "");
    holder.classList.remove("typing");
    if (this.#typed && fresh.querySelector("#record") && same(fieldsOf(holder), fieldsOf(fresh))) {
      // The form stays, with its caret and any input method's unfinished word.
      const swap = (id) => element(id).replaceWith(fresh.getElementById(id));
      return keepingFocus(holder, () => ["tabs", "answer", "explanation"].forEach(swap));
    }
    if (left) this.#scrolls.set(placeOf(left), [scroll().scrollLeft, scroll().scrollTop]);
    const moved = left && left.name !== view.name;
    const inTabs = document.activeElement.closest("#tabs");
    // Going in, the focus lands on the way back; going back, on the line that was left.
    const origin = () =>
      [...holder.querySelectorAll("tr[data-view]")]
        .find(({ dataset }) => placeOf(JSON.parse(dataset.view)) === placeOf(left))
        ?.querySelector("button");
    const prefer = moved && !inTabs ? () => origin() ?? holder.querySelector("[data-key=back]") : null;
    keepingFocus(holder, () => holder.replaceChildren(fresh), prefer);
    scroll().scrollTo(...(this.#scrolls.get(placeOf(view)) ?? [0, 0]));
    if (left && !moved && !same([left.page, left.mistakes], [view.page, view.mistakes])) {
      scroll().scrollTop = element("first-row")?.offsetTop ?? 0;
    }
  }
}
