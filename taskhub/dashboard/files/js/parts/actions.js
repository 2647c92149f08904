// Buttons that change something, the question before one, and the word after it.
import { Cell } from "../lib/cell.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { refresh } from "../lib/live.js";
import { Icon, Notice } from "./basics.js";

const toast = new Cell(null);
const question = new Cell(null);

export function tell(text, tone = "good") {
  const shown = { text, tone };
  toast.set(shown);
  setTimeout(() => toast.value === shown && toast.set(null), tone === "good" ? 4000 : 10_000);
}

/** Resolves to whether the person agreed. */
export const ask = (title, text, verb, danger = false) =>
  new Promise((answer) => question.set({ title, text, verb, danger, answer }));

/** `run` may resolve to a sentence that says what was done. */
export function Action({ run, icon, label, kind, children }) {
  const [busy, setBusy] = useState(false);
  async function click() {
    if (busy) return; // not `disabled`, which would drop the keyboard's focus
    setBusy(true);
    try {
      const done = await run();
      if (done) tell(done);
    } catch (error) {
      tell(error.message, "bad");
    }
    setBusy(false);
    refresh();
  }
  return html`
    <button type="button" class=${kind} aria-label=${label} title=${children ? null : label} aria-disabled=${busy} onClick=${click}>
      ${icon && html`<${Icon} name=${icon} />`}${children}
    </button>`;
}

export function Copy({ text, what }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => tell(`Copied the ${what}.`), (error) => tell(error.message, "bad"));
  // Browsers offer the clipboard only to HTTPS and localhost.
  return navigator.clipboard && html`
    <button type="button" class="quiet compact" aria-label="Copy the ${what}" title="Copy" onClick=${copy}><${Icon} name="copy" /></button>`;
}

function Question({ title, text, verb, danger, answer }) {
  const dialog = useRef();
  useLayoutEffect(() => dialog.current.showModal(), []);
  function close() {
    answer(dialog.current.returnValue === "yes");
    question.set(null);
  }
  return html`
    <dialog ref=${dialog} aria-label=${title} onClose=${close}>
      <form method="dialog" class="stack">
        <h2>${title}</h2>
        <p class="muted">${text}</p>
        <div class="row"><button>Go back</button><button value="yes" class=${danger ? "danger" : "primary"}>${verb}</button></div>
      </form>
    </dialog>`;
}

export function Overlays() {
  const [said, asked] = [toast.use(), question.use()];
  return html`
    <div class="toasts" aria-live="polite">
      ${said && html`<${Notice} tone=${said.tone} icon=${said.tone === "good" ? "check" : undefined}>${said.text}<//>`}
    </div>
    ${asked && html`<${Question} ...${asked} />`}`;
}
