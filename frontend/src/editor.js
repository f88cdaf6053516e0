// The CodeMirror editor.
import {
  defaultKeymap,
  history,
  historyKeymap,
  invertedEffects,
  isolateHistory,
  redo,
  redoDepth,
  undo,
  undoDepth,
} from "@codemirror/commands";
import { bracketMatching, indentUnit } from "@codemirror/language";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { presentableDiff } from "@codemirror/merge";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { StateEffect, StateField, Transaction } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightActiveLineGutter, keymap } from "@codemirror/view";
import { completion } from "./completion.js";

// The version of the file that the text stems from. Undoing a load takes it back too, so that saving the text that
// returns is known to be a conflict.
const setBase = StateEffect.define();
const base = StateField.define({
  create: () => null,
  update: (file, { effects }) => effects.findLast((effect) => effect.is(setBase))?.value ?? file,
});
const baseHistory = invertedEffects.of(({ effects, startState }) =>
  effects.some((effect) => effect.is(setBase)) ? [setBase.of(startState.field(base))] : [],
);

export class Editor {
  constructor(parent, { file, look, complete, onChange }) {
    this.view = new EditorView({
      parent,
      doc: file.text,
      extensions: [
        look,
        base.init(() => file),
        baseHistory,
        lintGutter(),
        highlightActiveLine(),
        highlightActiveLineGutter(),
        highlightSelectionMatches(),
        history(),
        search({ top: true }),
        bracketMatching(),
        indentUnit.of("    "),
        completion(complete),
        keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
        EditorView.contentAttributes.of({ "aria-label": "Rule text" }),
        EditorView.updateListener.of(({ docChanged, state, startState }) => {
          if (docChanged || state.field(base) !== startState.field(base)) onChange();
        }),
      ],
    });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  get base() {
    return this.view.state.field(base);
  }

  /** After saving, which Undo does not take back. */
  set base(file) {
    this.view.dispatch({ effects: setBase.of(file), annotations: Transaction.addToHistory.of(false) });
  }

  /** One step that Undo takes back. It changes only what differs, and with `reveal` goes to the first such place. */
  replace(text, { file, reveal } = {}) {
    const changes = presentableDiff(this.text, text, { timeout: 100 }).map(({ fromA, toA, fromB, toB }) => ({
      from: fromA,
      to: toA,
      insert: text.slice(fromB, toB),
    }));
    const effects = file ? [setBase.of(file)] : [];
    this.view.dispatch({ changes, effects, annotations: isolateHistory.of("full") });
    if (reveal && changes.length) this.#reveal(changes[0].from);
  }

  /** A function that gives the present text with something else in place of this span. */
  splicer([line, column, endLine, endColumn]) {
    const before = this.text.slice(0, this.#offset(line, column));
    const after = this.text.slice(this.#offset(endLine, endColumn));
    return (insert) => before + insert + after;
  }

  undo = () => undo(this.view);
  redo = () => redo(this.view);

  get canUndo() {
    return undoDepth(this.view.state) > 0;
  }

  get canRedo() {
    return redoDepth(this.view.state) > 0;
  }

  /** The library counts from 1 and in code points; CodeMirror from 0 and in UTF-16 units. */
  #offset(lineNumber, column) {
    const { doc } = this.view.state;
    if (lineNumber > doc.lines) return doc.length;
    const line = doc.line(lineNumber);
    return line.from + [...line.text].slice(0, column - 1).join("").length;
  }

  mark(problems) {
    const diagnostics = problems
      .filter(({ span }) => span)
      .map(({ span: [line, column, endLine, endColumn], severity, message }) => ({
        from: this.#offset(line, column),
        // Of several lines only the first is underlined: a whole rule in squiggles is hard to read.
        to: this.#offset(line, endLine === line ? endColumn : Infinity),
        severity,
        message,
      }));
    this.view.dispatch(setDiagnostics(this.view.state, diagnostics));
  }

  goTo([line, column]) {
    this.#reveal(this.#offset(line, column));
  }

  /** Scrolls the editor alone. On a phone, scrolling the page too would take the panel out of sight. */
  #reveal(anchor) {
    const { view } = this;
    view.dispatch({ selection: { anchor } });
    const { top, bottom } = view.lineBlockAt(anchor);
    const { scrollTop, clientHeight } = view.scrollDOM;
    if (top < scrollTop || bottom > scrollTop + clientHeight * 0.8) view.scrollDOM.scrollTop = top - clientHeight / 3;
  }

  focus() {
    this.view.focus();
    this.view.dom.scrollIntoView({ block: "nearest" });
  }
}
