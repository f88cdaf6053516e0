// How rule text looks, in the editor and wherever else it is shown. The patterns come from the server.
import { StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { Prec } from "@codemirror/state";
import {
  Decoration,
  Direction,
  EditorView,
  MatchDecorator,
  ViewPlugin,
  highlightSpecialChars,
  lineNumbers,
} from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const isolate = Decoration.mark({ attributes: { dir: "rtl" }, bidiIsolate: Direction.RTL });

// Left alone, a right-to-left name would draw the sign and the number after it into its own direction.
const words = new MatchDecorator({
  regexp: /"((?:[^"\\]|\\.)*)"|`([^`]*)`|#\s*(.*)|[\p{L}\p{M}\p{N}_\u200c]+/gu,
  decorate(add, from, _, match) {
    const inner = match[1] ?? match[2] ?? match[3] ?? match[0];
    if (!RIGHT_TO_LEFT.test(match[0])) return;
    const start = from + match[0].indexOf(inner);
    add(start, start + inner.length, isolate);
  },
});

const isolates = ViewPlugin.define(
  (view) => ({
    marks: words.createDeco(view),
    update(update) {
      this.marks = words.updateDeco(update, this.marks);
    },
  }),
  {
    provide(plugin) {
      const marks = (view) => view.plugin(plugin)?.marks ?? Decoration.none;
      return [EditorView.outerDecorations.of(marks), Prec.lowest(EditorView.bidiIsolatedRanges.of(marks))];
    },
  },
);

/** `tokens` is a list of [style, pattern]; the first pattern that matches wins. */
export function ruleText(tokens) {
  const patterns = tokens.map(([style, pattern]) => [style, new RegExp(`^(?:${pattern})`, "iu")]);
  const language = StreamLanguage.define({
    languageData: { commentTokens: { line: "#" } },
    token(stream) {
      if (stream.eatSpace()) return null;
      for (const [style, pattern] of patterns) if (stream.match(pattern)) return style;
      stream.next();
      return null;
    },
  });
  const colours = syntaxHighlighting(classHighlighter);
  return [language, colours, isolates, lineNumbers(), highlightSpecialChars(), EditorView.lineWrapping];
}
