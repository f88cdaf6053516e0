// Moving a cut on its histogram, by pointer or keyboard. Only the characters of its value change in the text.

const STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 10, PageDown: -10 };

/** `shownText()` is the text that the charts were drawn for. `preview(text)` shows figures without editing. */
export class Cuts {
  #moves = new WeakMap();

  constructor(holder, { editor, shownText, preview, done }) {
    Object.assign(this, { holder, editor, shownText, preview, done });
    holder.addEventListener("pointerdown", (event) => this.#drag(event));
    holder.addEventListener("keydown", (event) => this.#step(event));
  }

  get dragging() {
    return this.holder.classList.contains("dragging");
  }

  set dragging(now) {
    this.holder.classList.toggle("dragging", now);
  }

  /** Null if the text has changed since the chart was drawn, other than by this cut. */
  #move(target) {
    const handle = target.closest("[data-cut]");
    if (!handle) return null;
    if (!this.#moves.has(handle) && this.editor.text === this.shownText()) {
      const cut = JSON.parse(handle.dataset.cut);
      this.#moves.set(handle, { ...cut, handle, text: this.editor.text, textWith: this.editor.splicer(cut.span) });
    }
    const move = this.#moves.get(handle);
    return move?.text === this.editor.text && move.stops.length ? move : null;
  }

  #draw({ handle, op }, [x, value]) {
    handle.style.left = `${x}%`;
    handle.ariaValueNow = x;
    handle.ariaValueText = handle.firstElementChild.textContent = `${op} ${value}`;
  }

  #commit(move, stop) {
    this.#draw(move, stop);
    Object.assign(move, { x: stop[0], text: move.textWith(stop[1]) });
    this.editor.replace(move.text, { reveal: true });
  }

  #step(event) {
    const step = STEPS[event.key] * (event.shiftKey ? 10 : 1);
    const move = step && !event.altKey && !this.dragging && this.#move(event.target);
    if (!move) return;
    event.preventDefault();
    const ahead = step > 0 ? move.stops.filter(([x]) => x > move.x) : move.stops.filter(([x]) => x < move.x).reverse();
    if (ahead.length) this.#commit(move, ahead[Math.min(Math.abs(step), ahead.length) - 1]);
  }

  #drag(event) {
    const move = event.button === 0 && this.#move(event.target);
    if (!move) return;
    event.preventDefault();
    const { handle } = move;
    const { width } = handle.parentElement.getBoundingClientRect();
    const listening = new AbortController();
    const on = (name, listener) => handle.addEventListener(name, listener, { signal: listening.signal });
    let stop = null;
    const end = (keep) => {
      listening.abort();
      this.dragging = false;
      if (keep && stop && move.text === this.editor.text) this.#commit(move, stop);
      this.done();
    };
    this.dragging = true;
    handle.focus({ preventScroll: true });
    handle.setPointerCapture(event.pointerId);
    on("pointermove", ({ clientX }) => {
      if (!stop && Math.abs(clientX - event.clientX) < 3) return; // a click is no drag
      const x = move.x + ((clientX - event.clientX) / width) * 100;
      const nearest = move.stops.reduce((one, other) => (Math.abs(other[0] - x) < Math.abs(one[0] - x) ? other : one));
      if (nearest === stop) return;
      this.#draw(move, (stop = nearest));
      this.preview(move.textWith(stop[1]));
    });
    on("pointerup", () => end(true));
    on("lostpointercapture", () => end(false));
    on("keydown", ({ key }) => key === "Escape" && end(false));
  }
}
