import { post } from "../lib/api.js";
import { compact, number, plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { summary, useResource } from "../lib/live.js";
import { link, taskPath, url } from "../lib/router.js";
import { Action, ask } from "../parts/actions.js";
import { Card, Empty, Icon, Meter, Page, Pending, Table, When } from "../parts/basics.js";
import { errorText, shortId, tenantColumn } from "../parts/task-table.js";

const GROUPS = 50;

const ORDERS = {
  replay: { verb: "Replay", doing: "Replaying", warning: "Each runs again, with a fresh retry budget. Their history is kept." },
  purge: { verb: "Delete", doing: "Deleting", warning: "They are deleted with their history. This cannot be undone." },
};

async function order(action, filters) {
  const { verb, doing, warning } = ORDERS[action];
  const { count } = await post(`dlq/${action}`, { ...filters, dryRun: true });
  if (!count) return "They are no longer dead.";
  if (!(await ask(`${verb} ${plural(count, "dead task")}?`, warning, verb, action === "purge"))) return;
  // The limit spares those that died while the question was open.
  return `${doing} ${plural((await post(`dlq/${action}`, { ...filters, limit: count })).count, "task")}.`;
}

const deathsChanged = (item) => item.summary || item.task?.status === "dead";

function Jobs() {
  const { data } = useResource("dlq/jobs", { query: { status: "running" }, stale: (item) => item.summary || item.system });
  return data?.results.map((job) => html`
    <${Card} key=${job.id} title="${ORDERS[job.action].doing}: ${number(job.done)} of ${number(job.total)}"
      aside=${html`<${Action} kind="compact" run=${() => post(`dlq/jobs/${job.id}/cancel`).then(() => "Stopped.")}>Stop<//>`}>
      <div class="body"><${Meter} value=${job.done} max=${job.total} tone="running" label="Progress" /></div>
    <//>`);
}

function Members({ group, query }) {
  const { cursor } = query;
  const { data, error } = useResource("dlq", { query: { group: group.group, cursor, limit: 20 }, stale: deathsChanged });
  if (!data) return html`<${Pending} error=${error} />`;
  const columns = [
    ["Task", "mono", (task) => html`<a class="cover" href=${link(taskPath(task.id))}>${shortId(task.id)}</a>`],
    ["Error", "grow wide", (task) => html`<span class="clip small muted">${errorText(task.error).slice(0, 300)}</span>`],
    tenantColumn(),
    ["Attempts", "number wide", (task) => task.attempts],
    ["Died", "number muted", (task) => html`<${When} at=${task.diedAt} />`],
    ["", "number", (task) => html`
      <${Action} kind="compact" icon="rotate-ccw" run=${() => post(`dlq/${encodeURIComponent(task.id)}/replay`).then(() => "Replaying 1 task.")}>Replay<//>`],
  ];
  return html`
    ${group.traceback && html`<div class="body"><pre class="lines" tabindex="0">${group.traceback}</pre></div>`}
    <${Table} columns=${columns} rows=${data.results} id=${(task) => task.id} linked />
    ${(data.next || cursor) && html`
      <footer>
        <span>${cursor && html`<a href=${link("dead", { ...query, cursor: "" })}>Latest</a>`}</span>
        ${data.next && html`<a href=${link("dead", { ...query, cursor: data.next })}>Older</a>`}
      </footer>`}`;
}

function Group({ group, query }) {
  const open = query.group === group.group, filters = { group: group.group };
  return html`
    <section class="card" aria-label="${group.type}: ${group.error.type}">
      <div class="group">
        <b title=${plural(group.count, "task")}>${compact(group.count)}</b>
        <div>
          <h2 class="wrap">${group.type} <span class="count" data-tone>${group.cause}</span></h2>
          <code class="error-text">${errorText(group.error)}</code>
          <p class="small muted">Latest <${When} at=${group.lastSeen} /> · first <${When} at=${group.firstSeen} /></p>
        </div>
        <div class="row">
          <a class="button compact" aria-expanded=${open} href=${link("dead", { offset: query.offset, group: open ? "" : group.group })}>${open ? "Hide" : "Show"} tasks</a>
          <${Action} kind="compact" icon="rotate-ccw" run=${() => order("replay", filters)}>Replay<//>
          <${Action} kind="compact danger" icon="trash" label="Delete" run=${() => order("purge", filters)} />
        </div>
      </div>
      ${open && html`<${Members} group=${group} query=${query} />`}
    </section>`;
}

export function DeadLetters({ query }) {
  const offset = Number(query.offset) || 0;
  const { data, error } = useResource("dlq/groups", { query: { limit: GROUPS, offset }, stale: deathsChanged });
  const actions = summary.use()?.counts.dead > 0 && html`
    <a class="button" href=${url("api/dlq/export", { tenant: query.tenant })} download data-leaves><${Icon} name="download" />Export</a>
    <${Action} kind="primary" icon="rotate-ccw" run=${() => order("replay", {})}>Replay all<//>`;
  return html`
    <${Page} title="Dead letters" actions=${actions}>
      <${Jobs} />
      ${!data?.results.length && html`
        <${Card}>${data
          ? html`<${Empty} icon="check" title=${offset ? "No further groups" : "No dead tasks"} text="A task that has used up its retries waits here, grouped by its error, until someone replays or deletes it." />`
          : html`<${Pending} error=${error} />`}
        <//>`}
      <div class="stack tight">${data?.results.map((group) => html`<${Group} key=${group.group} group=${group} query=${query} />`)}</div>
      <div class="row">
        ${offset > 0 && html`<a class="button" href=${link("dead")}>Largest groups</a>`}
        ${data?.more && html`<a class="button" href=${link("dead", { offset: offset + GROUPS })}>Smaller groups<${Icon} name="chevron-right" /></a>`}
      </div>
    <//>`;
}
