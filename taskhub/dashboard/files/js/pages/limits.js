import { number } from "../lib/format.js";
import { html, useEffect } from "../lib/html.js";
import { refresh, useResource } from "../lib/live.js";
import { link, route, session } from "../lib/router.js";
import { Card, Count, Icon, Meter, Notice, Page, Pending, Table, When } from "../parts/basics.js";
import { Named, pauseColumn } from "../parts/pausing.js";

const stale = (item) => item.summary || item.system;
const limit = (value) => (value === null ? html`<span class="muted">–</span>` : typeof value === "number" ? number(value) : value);

function Gauge({ title, used, most, shown = most === null ? null : number(most), children }) {
  const tone = used >= most ? "bad" : used >= 0.8 * most ? "warn" : "good";
  return html`
    <${Card} title=${title}><div class="body gauge">
      <p>${used === null
        ? html`<b>${shown ?? "No limit"}</b>`
        : html`<b>${number(used)}</b> <span class="muted">${shown === null ? "with no limit" : `of ${shown}`}</span>`}</p>
      ${used !== null && most !== null && html`<${Meter} value=${used} max=${most} tone=${tone} label=${title} />`}
      <p class="small muted">${children}</p>
    </div><//>`;
}

function Usage({ name }) {
  const { data: tenant, error } = useResource(`tenants/${encodeURIComponent(name)}`, { stale });
  const ends = tenant?.usage.submitted > 0 && tenant.usage.windowEndsAt;
  useEffect(() => {
    if (!ends) return;
    // No event marks the end of a window.
    const timer = setTimeout(refresh, Math.max(0, Date.parse(ends) - Date.now()) + 1000);
    return () => clearTimeout(timer);
  }, [ends]);
  if (!tenant) return html`<${Card}><${Pending} error=${error} /><//>`;
  const { usage, rate } = tenant;
  return html`
    ${tenant.paused && html`<${Notice} tone="warn" icon="pause"><b>This tenant is paused.</b> Its submits are accepted, and none of its tasks starts.<//>`}
    <div class="gauges">
      <${Gauge} title="Running" used=${usage.running} most=${tenant.concurrency}>At the limit, further tasks wait for their turn.<//>
      <${Gauge} title="Waiting" used=${usage.waiting} most=${tenant.backlog}>At the limit, submits over HTTP are refused.<//>
      <${Gauge} title="Submits" used=${usage.submitted} most=${rate && parseInt(rate)} shown=${rate}>
        Counts the submits over HTTP.${ends && html` It starts again <${When} at=${ends} />.`}
      <//>
      <${Gauge} title="Starts" used=${null} most=${null} shown=${tenant.startRate}>How fast tasks are handed to workers.<//>
    </div>`;
}

function Tenants({ cursor }) {
  const { data, error } = useResource("tenants", { query: { cursor }, stale: (item) => item.system });
  const columns = [
    ["Name", "grow", (tenant) => html`<${Named} of=${tenant} href=${link("limits", { tenant: tenant.name })} />`],
    ["Most running", "number", (tenant) => limit(tenant.concurrency)],
    ["Most waiting", "number wide", (tenant) => limit(tenant.backlog)],
    ["Submits", "number wide", (tenant) => limit(tenant.rate)],
    ["Starts", "number wide", (tenant) => limit(tenant.startRate)],
    pauseColumn("tenants"),
  ];
  return html`
    <${Card} title="Tenants" aside=${html`<span class="small muted">Choose one to see its usage</span>`}>
      ${data ? html`<${Table} columns=${columns} rows=${data.results} id=${(tenant) => tenant.name} />` : html`<${Pending} error=${error} />`}
      ${data?.next && html`<footer><span /><a class="button" href=${link("limits", { cursor: data.next })}>More<${Icon} name="chevron-right" /></a></footer>`}
    <//>`;
}

function Types() {
  const { data, error } = useResource("task-types", { stale, restMs: 3000 });
  const count = (status) => (type) => html`<${Count} n=${type.counts[status]} />`;
  const columns = [
    ["Name", "grow", (type) => html`<${Named} of=${type} href=${link("tasks", { type: type.name })} />`],
    ["Queued", "number wide", count("queued")],
    ["Running", "number", count("running")],
    ["Succeeded", "number wide", count("succeeded")],
    ["Dead", "number wide", count("dead")],
    ["Most running", "number wide", (type) => limit(type.concurrency)],
    ["Starts", "number wide", (type) => limit(type.startRate)],
    pauseColumn("task-types"),
  ];
  return html`
    <${Card} title="Task types" aside=${html`<span class="small muted">A type's limits are shared by all tenants</span>`}>
      ${data ? html`<${Table} columns=${columns} rows=${data.results} id=${(type) => type.name} />` : html`<${Pending} error=${error} />`}
    <//>`;
}

export function Limits({ query }) {
  const { tenant } = route.value;
  return html`
    <${Page} title="Limits and usage" actions=${session.admin && html`<a class="button" href="${session.admin}tenant/" data-leaves>Change tenants' limits</a>`}>
      ${tenant ? html`<${Usage} name=${tenant} />` : html`<${Tenants} cursor=${query.cursor} />`}
      <${Types} />
    <//>`;
}
