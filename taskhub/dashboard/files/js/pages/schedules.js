import { call, post } from "../lib/api.js";
import { duration } from "../lib/format.js";
import { html } from "../lib/html.js";
import { anyNews, useResource } from "../lib/live.js";
import { go, link, taskPath } from "../lib/router.js";
import { Action, ask } from "../parts/actions.js";
import { Badge, Card, Empty, Icon, Page, Pending, Table, When } from "../parts/basics.js";
import { tenantColumn } from "../parts/task-table.js";

function Controls({ schedule: { id, name, paused, declared } }) {
  const path = `schedules/${id}`;
  const run = async () => go(link(taskPath((await post(`${path}/run`)).id)));
  const toggle = () => post(`${path}/${paused ? "resume" : "pause"}`).then(() => `${paused ? "Resumed" : "Paused"} ${name}.`);
  async function remove() {
    if (!(await ask(`Delete the schedule ${name}?`, "It submits no more tasks. Those that it has submitted stay.", "Delete", true))) return;
    await call(path, { method: "DELETE" });
    return `Deleted ${name}.`;
  }
  return html`
    <div class="controls">
      <${Action} kind="compact" label="Run ${name} now" run=${run}>Run<//>
      <${Action} kind="compact" icon=${paused ? "play" : "pause"} label="${paused ? "Resume" : "Pause"} ${name}" run=${toggle} />
      ${declared
        ? html`<button class="compact" aria-disabled="true" title="It is declared in code, and is removed there." aria-label="Declared in code"><${Icon} name="trash" /></button>`
        : html`<${Action} kind="compact danger" icon="trash" label="Delete ${name}" run=${remove} />`}
    </div>`;
}

const timing = ({ cron, every, timezone }) =>
  cron ? html`<span class="named"><code>${cron}</code><span class="muted small">${timezone}</span></span>` : `Every ${duration(every, 4)}`;

export function Schedules({ query }) {
  const { data, error } = useResource("schedules", { query: { cursor: query.cursor }, stale: anyNews, restMs: 2000 });
  const columns = [
    ["Name", "task", ({ name }) => html`<span class="name clip">${name}</span>`],
    ["Task", "grow wide", ({ task, error }) => html`
      <a class="clip" href=${link("tasks", { type: task.type })}>${task.type}</a>
      ${error && html`<span class="clip small toned" data-tone="bad" title=${error}>${error}</span>`}`],
    tenantColumn(),
    ["When", "wide", timing],
    ["Last run", "roomy muted", ({ lastRunAt, lastTaskId }) =>
      lastTaskId ? html`<a href=${link(taskPath(lastTaskId))}>${lastRunAt ? html`<${When} at=${lastRunAt} />` : "By hand"}</a>` : "Never"],
    ["Next run", "", ({ paused, error, nextRuns }) =>
      paused ? html`<${Badge} tone="warn">Paused<//>` : error ? html`<${Badge} tone="bad">Held up<//>` : html`<${When} at=${nextRuns[0]} />`],
    ["", "number", (schedule) => html`<${Controls} schedule=${schedule} />`],
  ];
  const create = html`<a class="button primary" href=${link("submit", { when: "repeat" })}><${Icon} name="plus" />New schedule</a>`;
  return html`
    <${Page} title="Schedules" actions=${create}>
      <${Card}>
        ${!data ? html`<${Pending} error=${error} />`
          : data.results.length ? html`<${Table} columns=${columns} rows=${data.results} id=${(schedule) => schedule.id} />`
          : html`<${Empty} icon="calendar-clock" title="No schedules" text="A schedule submits a task again and again, by a cron expression or at an interval." />`}
        ${data?.next && html`<footer><span /><a class="button" href=${link("schedules", { cursor: data.next })}>More<${Icon} name="chevron-right" /></a></footer>`}
      <//>
    <//>`;
}
