import { call } from "../lib/api.js";
import { compact, sentence } from "../lib/format.js";
import { html, useEffect, useState } from "../lib/html.js";
import { summary, useResource } from "../lib/live.js";
import { go, link, refine, taskPath } from "../lib/router.js";
import { Empty, Icon, Page, Pending, STATUSES } from "../parts/basics.js";
import { TaskTable } from "../parts/task-table.js";

const FILTERS = ["status", "type", "queue", "idempotencyKey", "createdAfter", "createdBefore"];

export const SubmitButton = () => html`<a class="button primary" href=${link("submit")}><${Icon} name="plus" />Submit a task</a>`;

function Tabs({ query }) {
  // The counts are the tenant's, so they would mislead beside any other filter.
  const now = summary.use();
  const counts = FILTERS.some((name) => name !== "status" && query[name]) ? null : now?.counts;
  return html`
    <nav class="tabs" aria-label="Status">${["", ...STATUSES].map((status) => html`
      <a href=${link("tasks", { ...query, status, cursor: "" })} aria-current=${status === (query.status ?? "").toLowerCase() ? "true" : null}>
        ${sentence(status || "all")}${counts?.[status] > 0 && html`<span class="count" data-tone=${status}>${compact(counts[status])}</span>`}
      </a>`)}
    </nav>`;
}

/** Takes effect on Enter or on leaving it, and follows the address. */
function Filter({ value = "", apply, label, suggestions, ...attributes }) {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  return html`
    <input aria-label=${label} placeholder=${label} title=${label} autocomplete="off" list=${suggestions && `all-${label}`} ...${attributes}
      value=${text} onInput=${(event) => setText(event.target.value)} onChange=${(event) => apply(event.target.value.trim())} />
    ${suggestions && html`<datalist id="all-${label}">${suggestions.map((name) => html`<option value=${name} />`)}</datalist>`}`;
}

function localTime(at) {
  const date = new Date(at);
  return isNaN(date) ? "" : new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

function Filters({ query }) {
  const [types, queues] = [useResource("task-types"), useResource("queues")].map(({ data }) => data?.results.map((each) => each.name) ?? []);
  const set = (name) => (value) => refine({ [name]: value, cursor: "" });
  const time = (name, label) => html`
    <label class="moment"><span class="muted small">${label}</span>
      <${Filter} type="datetime-local" label="Submitted ${label.toLowerCase()}" value=${localTime(query[name])}
        apply=${(value) => set(name)(value && new Date(value).toISOString())} />
    </label>`;
  async function find(text) {
    const task = text && (await call(taskPath(text)).catch(() => null));
    return task?.id ? go(link(taskPath(task.id))) : set("idempotencyKey")(text);
  }
  return html`
    <search class="filters">
      <${Filter} class="search" label="Task id or idempotency key" value=${query.idempotencyKey} apply=${find} />
      <${Filter} label="Type" value=${query.type} apply=${set("type")} suggestions=${types} />
      <${Filter} label="Queue" value=${query.queue} apply=${set("queue")} suggestions=${queues} />
      <div class="period">${time("createdAfter", "From")} ${time("createdBefore", "To")}</div>
    </search>`;
}

export function Tasks({ query }) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query[name]]));
  const filtered = Object.values(filters).some(Boolean);
  const { data, error } = useResource("tasks", { query: { ...filters, cursor: query.cursor }, stale: (item) => item.task || item.system, restMs: 500 });
  const none = filtered || query.cursor
    ? html`<${Empty} icon="search" title="No task matches" text="Any that does will appear here as it comes.">
        <a class="button" href=${link("tasks")}>Clear the filters</a><//>`
    : html`<${Empty} icon="inbox" title="No tasks yet" text="Tasks appear here the moment they are submitted, over HTTP, from Python or by a schedule." />`;
  return html`
    <${Page} title="Tasks" actions=${html`<${SubmitButton} />`}>
      <section class="card">
        <${Tabs} query=${query} />
        <${Filters} query=${query} />
        ${!data ? html`<${Pending} error=${error} />` : data.results.length ? html`<${TaskTable} tasks=${data.results} />` : none}
        ${(data?.next || query.cursor) && html`
          <footer>
            <span>${query.cursor && html`<a class="button" href=${link("tasks", filters)}>Newest</a>`}</span>
            ${data?.next && html`<a class="button" href=${link("tasks", { ...filters, cursor: data.next })} onClick=${() => scrollTo(0, 0)}>Older<${Icon} name="chevron-right" /></a>`}
          </footer>`}
      </section>
    <//>`;
}
