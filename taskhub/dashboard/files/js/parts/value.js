import { html, useMemo } from "../lib/html.js";
import { pretty } from "../lib/json.js";
import { Copy } from "./actions.js";
import { Card } from "./basics.js";

const TOKEN = /("(?:[^"\\]|\\.)*":?|[-\w.+]+)/;
const COLOURED_UP_TO = 30_000; // characters; beyond that, an element for each token makes the page slow

function coloured(text) {
  if (text.length > COLOURED_UP_TO) return text;
  const kind = (token) => (token.endsWith(":") ? "key" : token.startsWith('"') ? "string" : "plain");
  return text.split(TOKEN).map((piece, i) => (i % 2 ? html`<span class="json-${kind(piece)}">${piece}</span>` : piece));
}

/** A card with a payload or a result. */
export function Value({ title, value }) {
  const text = pretty(value);
  return html`
    <${Card} title=${title} aside=${html`<${Copy} text=${text} what=${title.toLowerCase()} />`}>
      <div class="body"><pre tabindex="0">${useMemo(() => coloured(text), [text])}</pre></div>
    <//>`;
}
