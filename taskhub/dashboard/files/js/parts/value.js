import { number } from "../lib/format.js";
import { html, useMemo, useState } from "../lib/html.js";
import { pretty } from "../lib/json.js";
import { Copy } from "./actions.js";
import { Card } from "./basics.js";

const TOKEN = /("(?:[^"\\]|\\.)*":?|[-\w.+]+)/;
const MOST = 30_000; // characters; a browser takes seconds to colour or lay out a mebibyte

function coloured(text) {
  if (text.length > MOST) return text;
  const kind = (token) => (token.endsWith(":") ? "key" : token.startsWith('"') ? "string" : "plain");
  return text.split(TOKEN).map((piece, i) => (i % 2 ? html`<span class="json-${kind(piece)}">${piece}</span>` : piece));
}

/** A card with a payload or a result. */
export function Value({ title, value }) {
  const [whole, setWhole] = useState(false);
  const text = useMemo(() => pretty(value), [value]);
  const cut = text.length > MOST && !whole;
  return html`
    <${Card} title=${title} aside=${html`<${Copy} text=${text} what=${title.toLowerCase()} />`}>
      <div class="body"><pre tabindex="0">${useMemo(() => (cut ? `${text.slice(0, MOST)}…` : coloured(text)), [text, cut])}</pre></div>
      ${cut && html`
        <footer>
          <span class="small muted">The first ${number(MOST)} of ${number(text.length)} characters</span>
          <button type="button" class="compact" onClick=${() => setWhole(true)}>Show all</button>
        </footer>`}
    <//>`;
}
