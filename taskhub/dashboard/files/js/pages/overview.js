import { compact, duration, number, sentence } from "../lib/format.js";
import { html, useMemo } from "../lib/html.js";
import { anyNews, countsChanged, summary, useResource } from "../lib/live.js";
import { link, refine, session, url } from "../lib/router.js";
import { Badge, Card, Choices, Count, Empty, Meter, Page, Pending, STATUSES, Table, useNow, When } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { Named, pauseColumn } from "../parts/pausing.js";
import { TaskTable } from "../parts/task-table.js";
import { SubmitButton } from "./tasks.js";

const RANGES = [["15", "15m"], ["60", "1h"], ["360", "6h"], ["1440", "24h"]];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const figure = (n) => (n < 100_000 ? number(n) : compact(n));

function Counts() {
  const counts = summary.use()?.counts;
  return html`
    <nav class="card counts" aria-label="Tasks by status">${STATUSES.map((status) => html`
      <a href=${link("tasks", { status })} data-tone=${status} title=${counts && number(counts[status])}>
        <span><i class="dot" />${sentence(status)}</span><b class=${counts?.[status] ? null : "muted"}>${counts ? figure(counts[status]) : "–"}</b>
      </a>`)}
    </nav>`;
}

/** Without news there is nothing to fetch: the minutes that have passed since were empty. */
function slide(points, idleMinutes) {
  const last = Date.parse(points.at(-1).at);
  const idle = Array.from({ length: Math.min(idleMinutes, points.length) }, (_, i) => ({ at: last + (idleMinutes - i) * 60_000 }));
  return [...points, ...idle.reverse()].slice(-points.length);
}

function Charts({ minutes }) {
  const { data, error } = useResource("charts", { query: { minutes }, stale: countsChanged, restMs: 3000 });
  const minute = Math.floor(useNow() / 60_000), loadedIn = useMemo(() => minute, [data]);
  return useMemo(() => {
    if (!data) return html`<div class="halves charts"><${Card}><${Pending} error=${error} /><//><${Card} /></div>`;
    const points = slide(data.points, minute - loadedIn);
    const times = points.map((point) => new Date(point.at) / 1000);
    const counted = (key, tone, filled) => {
      const values = points.map((point) => point[key] ?? 0);
      return { name: sentence(key), tone, filled, values, overall: sum(values) };
    };
    const waits = points.map((point) => point.waitSeconds ?? null), ran = points.map((point) => point.succeeded + point.dead || 0);
    const mean = sum(ran) ? sum(waits.map((wait, i) => wait * ran[i])) / sum(ran) : null;
    return html`
      <div class="halves charts">
        <${Chart} title="Throughput" unit="tasks a minute" times=${times} format=${figure} tick=${compact} whole empty="No tasks in this time"
          series=${[counted("submitted", "running"), counted("succeeded", "succeeded", true), counted("retried", "retrying"), counted("dead", "dead")]} />
        <${Chart} title="Waiting time" unit="from due to started" times=${times} format=${duration} empty="No task finished in this time"
          series=${[{ name: "Mean", tone: "scheduled", filled: true, values: waits, overall: mean }]} />
      </div>`;
  }, [data, error, minute]);
}

function Queues() {
  const { data, error } = useResource("queues", { stale: (item) => item.summary || item.system });
  const now = useNow(), loadedAt = useMemo(() => now, [data]);
  const columns = [
    ["Name", "grow", (queue) => html`
      <${Named} of=${queue} href=${link("tasks", { queue: queue.name })}>
        ${!queue.paused && !queue.workers && queue.waiting > 0 && html`<${Badge} tone="bad">No worker<//>`}
      <//>`],
    ["Waiting", "number", (queue) => html`<${Count} n=${queue.waiting} />`],
    ["Running", "number wide", (queue) => html`<${Count} n=${queue.counts.running} />${queue.concurrency !== null && html`<span class="muted"> / ${queue.concurrency}</span>`}`],
    ["Oldest", "number wide", ({ oldestWaitingSeconds: age }) => (age === null ? html`<span class="muted">–</span>` : duration(age + (now - loadedAt) / 1000, 1))],
    pauseColumn("queues"),
  ];
  return html`
    <${Card} title="Queues">
      ${data ? html`<${Table} columns=${columns} rows=${data.results} id=${(queue) => queue.name} />` : html`<${Pending} error=${error} />`}
    <//>`;
}

function Workers() {
  const { data, error } = useResource("workers", { stale: (item) => item.summary || item.system });
  const workers = data?.results ?? [];
  const columns = [
    ["Name", "grow", (worker) => html`
      <span class="named" title="Queues: ${worker.queues.join(", ")}">
        <span class="name clip">${worker.name}</span>${!worker.consuming && html`<${Badge} tone="warn">Not taking tasks<//>`}
      </span>`],
    ["Load", "", ({ running, slots }) => html`
      <span class="load"><${Meter} value=${running} max=${slots} tone="running" label="Load" /><span>${running}<span class="muted"> / ${slots}</span></span></span>`],
    ["Started", "number muted wide", (worker) => html`<${When} at=${worker.startedAt} />`],
  ];
  const busy = `${sum(workers.map((worker) => worker.running))} of ${sum(workers.map((worker) => worker.slots))} slots in use`;
  return html`
    <${Card} title="Workers" aside=${workers.length > 0 && html`<span class="muted small">${busy}</span>`}>
      ${!data ? html`<${Pending} error=${error} />`
        : workers.length ? html`<${Table} columns=${columns} rows=${workers} id=${(worker) => worker.name + worker.startedAt} />`
        : html`<${Empty} icon="server" title="No workers" text=${session.operator ? html`Start one with <code>taskhub worker</code>.` : "Tasks wait until one starts."} />`}
    <//>`;
}

function Latest() {
  const { data, error } = useResource("tasks", { query: { limit: 6 }, stale: anyNews, restMs: 500 });
  const command = `curl ${location.origin}${url("api/tasks")} \\\n  -H "Authorization: Bearer $KEY" \\\n  -d '{"type": "…", "payload": {…}}'`;
  return html`
    <${Card} title="Latest tasks" aside=${html`<a class="small" href=${link("tasks")}>All tasks</a>`}>
      ${!data ? html`<${Pending} error=${error} />`
        : data.results.length ? html`<${TaskTable} tasks=${data.results} />`
        : html`<${Empty} icon="inbox" title="No tasks yet" text=${html`<a href=${link("submit")}>Submit one here</a>, call <code>.delay()</code> in Python, or use HTTP:`}><pre>${command}</pre><//>`}
    <//>`;
}

export function Overview({ query }) {
  const minutes = RANGES.some(([value]) => value === query.minutes) ? query.minutes : "60";
  const actions = html`
    <${Choices} label="Time in the charts" options=${RANGES} value=${minutes} choose=${(value) => refine({ minutes: value }, { replace: true })} />
    <span class="wide"><${SubmitButton} /></span>`;
  return html`
    <${Page} title="Overview" actions=${actions}>
      <${Counts} />
      <${Charts} minutes=${minutes} />
      <div class="halves"><${Queues} /><${Workers} /></div>
      <${Latest} />
    <//>`;
}
