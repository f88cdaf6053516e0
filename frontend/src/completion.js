// The list of completions and its keys. The server says what is offered, and which characters it replaces.
import {
  acceptCompletion,
  autocompletion,
  closeCompletion,
  moveCompletionSelection,
  pickedCompletion,
  startCompletion,
} from "@codemirror/autocomplete";
import { indentLess, indentMore } from "@codemirror/commands";
import { Prec } from "@codemirror/state";
import { keymap } from "@codemirror/view";

/** Tab never leaves the editor by itself; after Escape it does. Within a line's text it does nothing. */
function indent(view) {
  const { from, to } = view.state.selection.main;
  const line = view.state.doc.lineAt(from);
  if (to > line.to || !view.state.sliceDoc(line.from, from).trim()) indentMore(view);
  return true;
}

export function completion(complete) {
  // A list that opened with nothing typed is only a hint, so Enter starts a new line unless an option was chosen.
  let wanted = false;

  async function source({ state, pos, explicit }) {
    const after = state.sliceDoc(pos, state.doc.lineAt(pos).to);
    const { typed, options } = await complete(state.sliceDoc(0, pos), after, explicit);
    wanted = explicit || typed !== "";
    const from = pos - typed.length;
    const apply = (view, option) => {
      // The list stays up while the next one is fetched, but what it would replace is known for this text only.
      if (view.state.doc !== state.doc) return;
      view.dispatch({
        changes: { from, to: pos + option.rest.length, insert: option.displayLabel + option.gap },
        selection: { anchor: from + option.displayLabel.length },
        annotations: pickedCompletion.of(option),
        userEvent: "input.complete",
      });
    };
    // One letter matches only at the very start of a label, so a quote that was not typed is skipped.
    const matched = (label) => (/^[^"`]$/u.test(typed) ? label.replace(/^["`]/, "") : label);
    const listed = options.map((own) => ({ ...own, label: matched(own.label), displayLabel: own.label, apply }));
    const getMatch = ({ label, displayLabel }, match = []) => match.map((at) => at + displayLabel.length - label.length);
    return { from, options: listed, getMatch };
  }

  const choose = (forward, by) => (view) => moveCompletionSelection(forward, by)(view) && (wanted = true);
  return [
    autocompletion({ override: [source], icons: false, defaultKeymap: false, interactionDelay: 0 }),
    Prec.highest(
      keymap.of([
        { key: "Ctrl-Space", run: startCompletion },
        { mac: "Alt-i", run: startCompletion },
        { key: "Escape", run: closeCompletion },
        { key: "ArrowDown", run: choose(true) },
        { key: "ArrowUp", run: choose(false) },
        { key: "PageDown", run: choose(true, "page") },
        { key: "PageUp", run: choose(false, "page") },
        { key: "Enter", run: (view) => wanted && acceptCompletion(view) },
        { key: "Tab", run: (view) => acceptCompletion(view) || indent(view), shift: indentLess },
      ]),
    ),
  ];
}
