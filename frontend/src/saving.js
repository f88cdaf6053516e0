// Saving, and what happens when the file was changed by someone else. Neither version is ever lost unasked.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { MergeView } from "@codemirror/merge";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { ask, oneAtATime } from "./api.js";
import { download, element } from "./dom.js";
import { notify, reporting, withdraw } from "./notice.js";

const fileName = () => element("file-name").textContent;

function takeButton() {
  const title = "Copy this part of the file into your text";
  const button = Object.assign(document.createElement("button"), { textContent: "→", title, ariaLabel: title });
  // The merge view listens for the mouse alone.
  button.onclick = ({ detail }) => detail || button.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
  return button;
}

/** Shows both texts. Gives the choice, "theirs", "mine" or "cancel", and my text as it was left. */
function askWhich(theirs, mine, look) {
  const dialog = element("conflict");
  const label = (text) => EditorView.contentAttributes.of({ "aria-label": text });
  const editing = [history(), keymap.of([...defaultKeymap, ...historyKeymap])];
  dialog.returnValue = "cancel";
  dialog.showModal();
  const versions = new MergeView({
    parent: element("versions"),
    a: { doc: theirs, extensions: [look, label("On disk"), EditorState.readOnly.of(true)] },
    b: { doc: mine, extensions: [look, label("Your text"), editing] },
    revertControls: "a-to-b",
    renderRevertControl: takeButton,
    collapseUnchanged: { margin: 3, minSize: 6 },
    diffConfig: { timeout: 500 },
  });
  const merged = () => versions.b.state.doc.toString();
  dialog.onclick = ({ target: { value } }) => {
    if (value === "download-theirs") download(theirs, fileName());
    else if (value === "download-mine") download(merged(), fileName());
    else if (value) dialog.close(value);
  };
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve([dialog.returnValue, merged()]);
      versions.destroy();
    };
  });
}

export class Saving {
  onDisk; // the file as it was last seen there
  #setAside = false; // whether edits were replaced by a load, and so live in the undo history alone

  /** `refresh()` fetches the figures again, which stand beside those of the file on disk. */
  constructor(editor, look, refresh) {
    Object.assign(this, { editor, look, refresh });
    this.onDisk = editor.base;
    addEventListener("beforeunload", (event) => {
      // The text can be edited in the dialog too.
      if (this.#edited || this.#setAside || element("conflict").open) event.preventDefault();
    });
    // Whoever changed the file on this machine did so in another window.
    addEventListener("focus", () => this.#read().catch(() => {}));
  }

  get #behind() {
    return this.editor.base.version !== this.onDisk.version;
  }

  get #unsaved() {
    return this.editor.text !== this.onDisk.text;
  }

  get #edited() {
    return this.#unsaved && this.editor.text !== this.editor.base.text;
  }

  show() {
    const unsaved = this.#unsaved;
    element("save-state").textContent = this.#edited ? "Unsaved changes" : unsaved ? "Changed on disk" : "Saved";
    document.body.classList.toggle("unsaved", unsaved);
    element("save").ariaDisabled = !unsaved;
    if (!this.#behind || !unsaved) withdraw("conflict");
    if (this.#behind || unsaved) withdraw("loaded");
  }

  async #read() {
    const known = this.onDisk;
    const file = await ask("file");
    if (this.onDisk !== known || file.version === known.version) return; // a save has overtaken this answer
    this.onDisk = file;
    this.show();
    this.refresh();
    if (this.#behind && this.#unsaved) notify("conflict", `${fileName()} was changed on disk.`);
  }

  async #write({ version }) {
    const text = this.editor.text;
    try {
      this.onDisk = await ask("save", { text, version });
    } catch (error) {
      if (error.status === 422 && text !== this.editor.text) return; // it is about a text that is gone
      if (error.status !== 409) throw error;
      await this.#read();
      notify("conflict", error.message);
      return this.#resolve();
    }
    this.#setAside = false;
    withdraw();
    this.editor.base = this.onDisk;
  }

  async #resolve() {
    const theirs = this.onDisk;
    const [choice, mine] = await askWhich(theirs.text, this.editor.text, this.look);
    if (mine !== this.editor.text) this.editor.replace(mine);
    if (choice === "mine") await this.#write(theirs);
    if (choice === "theirs") {
      this.#setAside ||= this.#edited;
      this.editor.replace(theirs.text, { file: theirs });
      notify("loaded", "The file was loaded from disk. Undo brings your own text back.");
    }
    if (choice !== "cancel") this.editor.focus();
  }

  save = oneAtATime(reporting(async () => this.#unsaved && this.#write(this.editor.base)));
  compare = reporting(() => this.#read().then(() => this.#resolve()));
  download = () => download(this.editor.text, fileName());
}
