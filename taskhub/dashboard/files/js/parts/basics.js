import { Cell } from "../lib/cell.js";
import { moment, number, relative, sentence } from "../lib/format.js";
import { html, useEffect, useId } from "../lib/html.js";

export const STATUSES = ["scheduled", "queued", "running", "retrying", "succeeded", "dead", "cancelled", "expired"];

export const asset = (path) => new URL(`../../${path}`, import.meta.url).pathname;

const ticks = new Cell();
setInterval(() => ticks.set(), 1000);

/** The time, drawing the component again each second. */
export function useNow() {
  ticks.use();
  return Date.now();
}

export const Icon = ({ name }) =>
  html`<svg class="icon" aria-hidden="true"><use href="${asset("vendor/lucide.svg")}#${name}" /></svg>`;

export const Badge = ({ tone, children }) => html`<span class="badge" data-tone=${tone}>${children ?? sentence(tone)}</span>`;

export const Count = ({ n }) => (n ? number(n) : html`<span class="muted">0</span>`);

export function When({ at }) {
  const now = useNow();
  return at ? html`<time datetime=${at} title=${moment(at)}>${relative(at, now)}</time>` : "–";
}

export function Page({ title, heading, actions, children }) {
  useEffect(() => void (document.title = `${title} · taskhub`), [title]);
  return html`
    <div class="heading">${heading ?? html`<h1>${title}</h1>`}<div class="row">${actions}</div></div>
    ${children}`;
}

export const Card = ({ title, aside, children }) => html`
  <section class="card" aria-label=${title}>
    ${title && html`<header><h2>${title}</h2>${aside}</header>`} ${children}
  </section>`;

export const Notice = ({ tone, icon = "triangle-alert", children }) => html`
  <div class="notice" data-tone=${tone} role=${tone === "bad" ? "alert" : "status"}>
    <${Icon} name=${icon} /><div>${children}</div>
  </div>`;

export const Empty = ({ icon, title, text, children }) =>
  html`<div class="empty"><${Icon} name=${icon} /><h3>${title}</h3><p>${text}</p>${children}</div>`;

/** What stands in for a resource that has not come. */
export const Pending = ({ error }) =>
  error
    ? html`<${Empty} icon="triangle-alert" title="This could not be loaded" text=${error.message} />`
    : html`<p class="loading" role="status">Loading…</p>`;

/** `columns` are `[title, class, draw(row)]`; a false one is left out. A row with a `.cover` link is `linked`. */
export function Table({ columns, rows, id, linked }) {
  const shown = columns.filter(Boolean);
  return html`
    <div class="scroll"><table class="table">
      <thead><tr>${shown.map(([title, kind]) => html`
        <th scope="col" class=${kind}>${title || html`<span class="unseen">Actions</span>`}</th>`)}</tr></thead>
      <tbody>${rows.map((row) => html`
        <tr key=${id(row)} class=${linked ? "linked" : null}>
          ${shown.map(([, kind, draw]) => html`<td class=${kind}>${draw(row)}</td>`)}
        </tr>`)}</tbody>
    </table></div>`;
}

/** `rows` are `[name, value]`; those without a value are left out. */
export const Facts = ({ rows }) => html`
  <dl class="facts">${rows.filter(([, value]) => value || value === 0).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;

export function Meter({ value, max, tone, label }) {
  const percent = Math.max(0, Math.min(100, Math.round((100 * value) / max) || 0));
  return html`
    <span class="meter" data-tone=${tone} role="progressbar" aria-label=${label} aria-valuenow=${percent}>
      <span style=${{ width: `${percent}%` }} />
    </span>`;
}

/** `options` are `[value, text]`. */
export const Choices = ({ label, options, value, choose }) => html`
  <div class="choices" role="group" aria-label=${label}>${options.map(([each, text]) => html`
    <button type="button" aria-pressed=${each === value} onClick=${() => choose(each)}>${text}</button>`)}</div>`;

/** A labelled control. `control` is given the attributes that tie it to its label and notes. */
export function Field({ label, note, help, problem, control }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}${note && html`<span aria-hidden="true">${note}</span>`}</label>
      ${control({ id, "aria-invalid": Boolean(problem), "aria-describedby": `${id}-help` })}
      ${(problem || help) && html`<p id="${id}-help" class="small toned wrap" data-tone=${problem ? "bad" : ""}>${problem || help}</p>`}
    </div>`;
}
