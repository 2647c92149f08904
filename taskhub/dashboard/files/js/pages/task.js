import { post } from "../lib/api.js";
import { bytes, duration, moment, number, secondsBetween } from "../lib/format.js";
import { html } from "../lib/html.js";
import { parse, parseExactly } from "../lib/json.js";
import { useResource } from "../lib/live.js";
import { link, taskPath } from "../lib/router.js";
import { Action, ask, Copy } from "../parts/actions.js";
import { Badge, Card, Empty, Facts, Icon, Meter, Notice, Page, Pending, Table, When } from "../parts/basics.js";
import { errorText, progressOf, RunTime } from "../parts/task-table.js";
import { Timeline } from "../parts/timeline.js";
import { Value } from "../parts/value.js";
import { Workflow } from "../parts/workflow.js";

// A workflow's step has no task until its turn comes.
const ABSENT = {
  pending: ["This step's turn has not come", "It is submitted when the steps before it have succeeded."],
  skipped: ["This step was skipped", "An earlier step did not succeed."],
};

/** A task whose payload and result are just as they were stored. */
export function readTask(text) {
  const { payload, result, ...rest } = parseExactly(text);
  return { ...parse(JSON.stringify(rest)), payload, result };
}

function Actions({ task }) {
  const path = taskPath(task.id);
  async function cancel() {
    const effect = task.status === "running" ? "Its worker interrupts it. What it has done so far is not undone." : "It will not run, unless someone retries it.";
    if (await ask("Cancel this task?", effect, "Cancel the task", true)) await post(`${path}/cancel`);
  }
  const stopped = ["dead", "cancelled", "expired"].includes(task.status);
  return html`
    <a class="button" href=${link("submit", { like: task.id, tenant: task.tenant })}><${Icon} name="copy" />Submit a copy</a>
    ${stopped
      ? html`<${Action} kind="primary" icon="rotate-ccw" run=${() => post(`${path}/retry`).then(() => "Queued again.")}>Retry<//>`
      : task.status !== "succeeded" && !task.cancelRequested && html`<${Action} kind="danger" icon="x" run=${cancel}>Cancel<//>`}`;
}

function State({ task }) {
  const { status, waitingOn, error } = task;
  if (waitingOn) {
    const timed = ["time", "backoff"].includes(waitingOn.reason);
    const tone = ["no_worker", "no_dispatcher", "broker", "paused"].includes(waitingOn.reason) ? "warn" : status;
    return html`
      <${Notice} tone=${tone} icon="clock"><b>Waiting. </b>
        ${timed ? html`${status === "retrying" ? "Its next attempt" : "It"} is due <${When} at=${task.runAt} />.` : waitingOn.message}
      <//>`;
  }
  if (status === "dead" && error) return html`<${Notice} tone="bad"><code class="error-text">${errorText(error)}</code><//>`;
  return status === "running" && task.cancelRequested && html`<${Notice} tone="warn" icon="clock">Its worker has been asked to stop it.<//>`;
}

function Progress({ task }) {
  const { done, total, measured, message } = progressOf(task);
  if (done === undefined) return html`<${Value} title="Progress" value=${task.progress} />`;
  const count = [done, total].filter((n) => n != null).map((n) => (typeof n === "number" ? number(n) : JSON.stringify(n))).join(" of ");
  return html`
    <${Card} title="Progress" aside=${html`<span class="muted">${count}</span>`}>
      ${(measured || message) && html`
        <div class="body stack tight">
          ${measured && html`<${Meter} value=${done} max=${total} tone=${task.status} label="Progress" />`}
          ${message && html`<p class="muted wrap">${message}</p>`}
        </div>`}
    <//>`;
}

function Details({ task }) {
  const time = (at) => at && html`<time datetime=${at}>${moment(at)}</time>`;
  const ran = task.startedAt && ["running", "succeeded", "dead"].includes(task.status);
  const rows = [
    ["Type", html`<a href=${link("tasks", { type: task.type })}>${task.type}</a>`],
    ["Queue", html`<a href=${link("tasks", { queue: task.queue })}>${task.queue}</a>`],
    ["Tenant", task.tenant],
    ["Priority", task.priority],
    ["Attempts", task.attempts],
    ["Retries allowed", task.maxRetries ?? "No limit"],
    ["Worker", task.worker],
    ["Idempotency key", task.idempotencyKey],
    ["Submitted", time(task.createdAt)],
    ["Due", task.runAt !== task.createdAt && time(task.runAt)],
    ["Expires", time(task.expiresAt)],
    ["Finished", time(task.finishedAt)],
    ["Waited", ran && task.runAt && duration(secondsBetween(task.runAt, task.startedAt))],
    ["Ran for", ran && html`<${RunTime} task=${task} />`],
  ];
  return html`<${Card} title="Details"><div class="body"><${Facts} rows=${rows} /></div><//>`;
}

function Files({ files }) {
  const columns = [
    ["Name", "grow", (file) => html`<a class="cover named" href=${file.url} download data-leaves><${Icon} name="download" /><span class="clip">${file.name}</span></a>`],
    ["Size", "number muted", (file) => bytes(file.size)],
  ];
  return html`<${Card} title="Files"><${Table} columns=${columns} rows=${files} id=${(file) => file.name} linked /><//>`;
}

export function Task({ id }) {
  const path = taskPath(id), mine = { stale: (item) => item.task?.id === id, restMs: 250 };
  // Why it waits also changes with the workers and the limits.
  const { data: task, error } = useResource(path, { ...mine, read: readTask, stale: (item, task) => mine.stale(item) || (item.system && task?.waitingOn) });
  const [events, attempts] = [useResource(`${path}/events`, mine), useResource(`${path}/attempts`, mine)];
  const files = useResource(`${path}/files`, { ...mine, query: { limit: 500 }, restMs: 1000 }).data?.results;
  const workflow = useResource(`${path}/workflow`, { stale: (item, known) => item.task && (mine.stale(item) || known?.steps.length > 1), restMs: 500 }).data;
  const step = workflow?.steps.find((each) => each.id === id);
  const heading = html`
    <div class="title">
      <div class="crumbs small">
        <a href=${link("tasks")}>Tasks</a><${Icon} name="chevron-right" /><span class="mono clip">${id}</span><${Copy} text=${id} what="id" />
      </div>
      <div class="row"><h1>${(task ?? step)?.type ?? "Task"}</h1><span role="status">${task && html`<${Badge} tone=${task.status} />`}</span></div>
    </div>`;
  const steps = workflow?.steps.length > 1 && html`<${Workflow} workflow=${workflow} current=${id} />`;
  if (!task) {
    const [title, text] = ABSENT[step?.status] ?? ["There is no such task", "It may have been deleted, or be another tenant's."];
    const missing = html`<${Empty} icon=${step ? "workflow" : "search"} title=${title} text=${step?.error ? `${text} ${errorText(step.error)}` : text} />`;
    return html`<${Page} title="Task" heading=${heading}>${steps}<${Card}>${error?.status === 404 ? missing : html`<${Pending} error=${error} />`}<//><//>`;
  }
  return html`
    <${Page} title=${task.type} heading=${heading} actions=${html`<${Actions} task=${task} />`}>
      <${State} task=${task} />
      ${steps}
      <div class="split">
        <div class="stack">
          ${task.progress && task.status !== "succeeded" && html`<${Progress} task=${task} />`}
          ${task.status === "succeeded" && html`<${Value} title="Result" value=${task.result} />`}
          <${Value} title="Payload" value=${task.payload} />
          <${Card} title="Timeline">
            ${events.data && attempts.data
              ? html`<div class="body"><${Timeline} events=${events.data.results} attempts=${attempts.data.results} /></div>`
              : html`<${Pending} error=${events.error ?? attempts.error} />`}
          <//>
        </div>
        <div class="stack"><${Details} task=${task} />${files?.length > 0 && html`<${Files} files=${files} />`}</div>
      </div>
    <//>`;
}
