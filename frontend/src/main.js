// Sends the text to the server and shows what comes back. All HTML is rendered, and escaped, there.
import { ask, oneAtATime } from "./api.js";
import { Cuts } from "./cuts.js";
import { element, keepingFocus, listenToLists } from "./dom.js";
import { Editor } from "./editor.js";
import { ruleText } from "./language.js";
import { reporting, withdraw } from "./notice.js";
import { Panel } from "./panel.js";
import { Saving } from "./saving.js";

const FIGURES_DELAY_MS = 50;
// Checking and suggesting can take longer than the figures, so they wait until typing has really stopped.
const FINDINGS_DELAY_MS = 400;

let editor, saving, panel, cuts;
let measuredText = null; // the last text that gave figures
let checkedText = null; // the text whose findings are shown
let suggested = null; // {text, html, texts}: the suggestions for a text, and what each would make of it
let previewText;
let figuresTimer, findingsTimer;

const figuresOf = (text, view) => ask("figures", { text, view, version: saving.onDisk.version });

function showProblems({ problems, html }) {
  const holder = element("problems");
  editor.mark(problems);
  holder.ariaBusy = false;
  keepingFocus(holder, () => (holder.innerHTML = html));
}

/** A check can take seconds. Until it is done, the last one's verdict must not pass for that on the present text. */
function awaitFindings() {
  const holder = element("problems");
  checkedText = null;
  holder.ariaBusy = true;
  keepingFocus(holder, () => (holder.querySelector("h2").textContent = "Checking…"));
}

function showSummary(html) {
  const scrolled = element("matrix")?.scrollTop;
  element("summary").innerHTML = html;
  if (scrolled) element("matrix")?.scrollTo(0, scrolled);
}

function showFigures({ summary, panel: html, view }) {
  showSummary(summary);
  panel.show(html, view);
  showSuggestions();
}

function showSuggestions() {
  const holder = element("suggestions");
  if (!holder || suggested?.text !== measuredText) return;
  keepingFocus(element("panel"), () => (holder.innerHTML = suggested.html));
}

async function fetchFigures() {
  const [text, asked, saved] = [editor.text, panel.view, saving.onDisk];
  const outdated = () => text !== editor.text || asked !== panel.view || saved !== saving.onDisk || cuts.dragging;
  let answer;
  try {
    answer = await figuresOf(text, asked);
  } catch (error) {
    document.body.dataset.figures = "old";
    throw error;
  }
  if (outdated()) return;
  withdraw("failure");
  if (answer.figures) {
    const edited = text !== measuredText;
    measuredText = text;
    showFigures(answer.figures);
    clearTimeout(findingsTimer);
    findingsTimer = setTimeout(() => (refreshFindings(), refreshSuggestions()), FINDINGS_DELAY_MS);
    if (!edited) refreshSuggestions();
    if (document.body.dataset.figures === "old") {
      showProblems({ problems: [], html: "<h2></h2>" });
      awaitFindings();
    }
  } else {
    showProblems(answer.error);
  }
  document.body.dataset.figures = answer.figures ? "current" : "old";
  document.body.classList.remove("working");
  if (!answer.figures && measuredText !== null && asked !== panel.shown) {
    const { figures } = await figuresOf(measuredText, asked);
    if (!outdated()) showFigures(figures);
  }
}

async function fetchFindings() {
  const text = editor.text;
  if (text !== measuredText || text === checkedText) return;
  const findings = await ask("findings", { text });
  if (text !== editor.text) return;
  checkedText = text;
  showProblems(findings);
}

async function fetchSuggestions() {
  const text = editor.text;
  if (!element("suggestions") || text !== measuredText || text === suggested?.text) return;
  suggested = { text, ...(await ask("suggestions", { text })) };
  showSuggestions();
}

async function fetchPreview() {
  const { figures } = await figuresOf(previewText, { name: "suggestions" }); // the panel that costs least
  if (!cuts.dragging) return;
  if (figures) showSummary(figures.summary);
  document.body.dataset.figures = figures ? "current" : "old";
}

const [refreshFigures, refreshFindings, refreshSuggestions, refreshPreview] = [
  fetchFigures,
  fetchFindings,
  fetchSuggestions,
  fetchPreview,
].map((work) => oneAtATime(reporting(work)));

function refresh(soon) {
  clearTimeout(figuresTimer);
  figuresTimer = setTimeout(refreshFigures, soon ? FIGURES_DELAY_MS : 0);
}

function onChange() {
  awaitFindings();
  withdraw("refusal");
  saving.show();
  element("undo").ariaDisabled = !editor.canUndo;
  element("redo").ariaDisabled = !editor.canRedo;
  document.body.classList.add("working");
  clearTimeout(findingsTimer);
  refresh(true);
}

const actions = {
  save: () => saving.save(),
  compare: () => saving.compare(),
  download: () => saving.download(),
  undo: () => editor.undo(),
  redo: () => editor.redo(),
  measure: reporting(async () => {
    const before = editor.text;
    const { text } = await ask("measure", { text: before });
    if (before === editor.text && text !== before) editor.replace(text);
  }),
  apply({ number }) {
    if (suggested.text === editor.text) editor.replace(suggested.texts[number], { reveal: true });
  },
  fold: () => element("results").classList.toggle("folded"),
  dismiss() {
    withdraw();
    editor.focus();
  },
};

function onClick({ target }) {
  const control = target.closest("[data-action], [data-span], [data-view]");
  if (!control || control.ariaDisabled === "true") return;
  const { action, span, view, tab } = control.dataset;
  if (action) actions[action](control.dataset);
  if (span) editor.goTo(JSON.parse(span));
  if (span && !view) editor.focus();
  if (view) panel.open(JSON.parse(view), tab !== undefined);
}

/** Save works anywhere, and so do Undo and Redo except in fields that have their own. */
function onKey(event) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || event.defaultPrevented) return;
  const key = event.key.toLowerCase();
  const typing = event.target.closest("input, textarea, .cm-content");
  const action = key === "s" ? "save" : typing ? null : { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
  if (!action) return;
  event.preventDefault();
  if (!element("conflict").open) actions[action]();
}

async function start() {
  const [file, tokens] = await Promise.all([ask("file"), ask("tokens")]);
  const look = ruleText(tokens);
  const complete = (before, after, explicit) =>
    ask("complete", { text: measuredText ?? editor.text, before, after, explicit });
  editor = new Editor(element("editor"), { file, look, complete, onChange });
  saving = new Saving(editor, look, refresh);
  panel = new Panel(refresh);
  cuts = new Cuts(element("panel"), {
    editor,
    shownText: () => measuredText,
    preview(text) {
      previewText = text;
      refreshPreview();
    },
    done: refresh,
  });
  listenToLists();
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  saving.show();
  awaitFindings();
  await refreshFigures();
}

reporting(start)();
