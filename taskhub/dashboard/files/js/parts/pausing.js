import { post } from "../lib/api.js";
import { html } from "../lib/html.js";
import { session } from "../lib/router.js";
import { Action, ask } from "./actions.js";
import { Badge } from "./basics.js";

/** A table's cell with the name of a queue, type or tenant. */
export const Named = ({ of, href, children }) => html`
  <span class="named">
    <a class="name clip" href=${href}>${of.name}</a>${of.paused && html`<${Badge} tone="warn">Paused<//>`}${children}
  </span>`;

/** A column that lets operators pause and resume the rows, which are the API's `collection`. */
export function pauseColumn(collection) {
  async function toggle({ name, paused }) {
    const whose = collection === "tenants" ? "" : ", for any tenant";
    const effect = `None of its tasks starts until it is resumed${whose}. Submits are still accepted, and running tasks finish.`;
    if (!paused && !(await ask(`Pause ${name}?`, effect, "Pause"))) return;
    await post(`${collection}/${encodeURIComponent(name)}/${paused ? "resume" : "pause"}`);
    return `${paused ? "Resumed" : "Paused"} ${name}.`;
  }
  const button = (row) => html`
    <${Action} kind="compact" icon=${row.paused ? "play" : "pause"} label="${row.paused ? "Resume" : "Pause"} ${row.name}" run=${() => toggle(row)} />`;
  return session.operator && ["", "number", button];
}
