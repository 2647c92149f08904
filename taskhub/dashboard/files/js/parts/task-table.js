import { duration, secondsBetween } from "../lib/format.js";
import { html } from "../lib/html.js";
import { link, route, taskPath } from "../lib/router.js";
import { Badge, Meter, Table, useNow, When } from "./basics.js";

/** The end of an id: they begin with the time, so the start is the same for neighbours. */
export const shortId = (id) => (id.length > 12 ? `…${id.slice(-8)}` : id);
export const errorText = (error) => (error.message ? `${error.type}: ${error.message}` : error.type);
export const tenantColumn = () => !route.value.tenant && ["Tenant", "wide", (row) => row.tenant];

/** Celery's `update_state` may leave anything in `progress`. */
export function progressOf({ progress }) {
  const { done, total, message } = progress ?? {};
  return { done, total, measured: typeof done === "number" && total > 0, message: typeof message === "string" ? message : "" };
}

export function RunTime({ task }) {
  const now = useNow();
  const end = task.status === "running" ? now : ["succeeded", "dead"].includes(task.status) && task.finishedAt;
  return task.startedAt && end ? duration(secondsBetween(task.startedAt, end)) : html`<span class="muted">–</span>`;
}

function Note({ task }) {
  const { done, total, measured, message } = progressOf(task);
  if (task.status === "running" && measured) return html`<${Meter} value=${done} max=${total} tone="running" label="Progress" />`;
  if (task.waitingOn?.reason === "time") return html`<span class="clip small muted">Due <${When} at=${task.runAt} /></span>`;
  const failed = ["dead", "retrying"].includes(task.status) && task.error;
  const text = failed ? errorText(task.error) : task.status === "running" ? message : task.waitingOn?.message;
  return text && html`<span class="clip small muted">${text.slice(0, 300)}</span>`;
}

export function TaskTable({ tasks }) {
  const columns = [
    ["Task", "task", (task) => html`
      <a class="cover" href=${link(taskPath(task.id))}><span class="name clip">${task.type}</span></a>`],
    ["Id", "roomy mono muted", (task) => shortId(task.id)],
    ["Status", "", (task) => html`<${Badge} tone=${task.status} />`],
    ["Note", "grow wide", (task) => html`<${Note} task=${task} />`],
    tenantColumn(),
    ["Queue", "roomy", (task) => task.queue],
    ["Attempts", "number roomy", (task) => task.attempts],
    ["Ran for", "number wide", (task) => html`<${RunTime} task=${task} />`],
    ["Submitted", "number muted", (task) => html`<${When} at=${task.createdAt} />`],
  ];
  return html`<${Table} columns=${columns} rows=${tasks} id=${(task) => task.id} linked />`;
}
