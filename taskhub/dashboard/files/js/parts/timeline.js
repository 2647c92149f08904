// A task's audit log, with each attempt's error, traceback and log in its place.
import { duration, moment, secondsBetween, sentence } from "../lib/format.js";
import { html } from "../lib/html.js";
import { errorText } from "./task-table.js";

const exact = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

function describe({ event, attempt, worker, actor, detail }, run) {
  const took = run?.finishedAt && duration(secondsBetween(run.startedAt, run.finishedAt));
  if (event === "started") return [`Attempt ${attempt} started`, `on ${worker}`];
  if (event === "failed") return [`Attempt ${attempt} failed`, took && `after ${took}`];
  if (event === "succeeded") return ["Succeeded", took && `in ${took}`];
  if (event === "retrying") return ["Retrying", detail?.waitSeconds ? `after a wait of ${duration(detail.waitSeconds)}` : "at once"];
  const more = event === "dead" ? [] : Object.entries(detail ?? {}).map(([name, value]) => (value === true ? name : `${name}: ${JSON.stringify(value)}`));
  return [sentence(event), [actor && `by ${actor}`, ...more].filter(Boolean).join(" · ")];
}

const Text = ({ title, text, open }) => text && html`<details open=${open}><summary>${title}</summary><pre class=${title === "Traceback" ? "lines" : null} tabindex="0">${text}</pre></details>`;

export function Timeline({ events, attempts }) {
  const runs = new Map(attempts.map((run) => [run.number, run]));
  return html`
    <ol class="timeline">${events.map((line, i) => {
      const run = runs.get(line.attempt), at = new Date(line.at);
      const [title, more] = describe(line, run);
      const last = run === attempts.at(-1);
      const newDay = !i || day.format(at) !== day.format(new Date(events[i - 1].at));
      return html`
        <li key=${i} data-tone=${line.event}>
          <div class="line">
            <span><b>${title}</b> <span class="muted">${more}</span></span>
            <time datetime=${line.at} title=${moment(at)}>${newDay && html`<span class="wide">${day.format(at)}, </span>`}${exact.format(at)}</time>
          </div>
          ${line.event === "started" && html`<${Text} title="Log" text=${run?.log} open=${last} />`}
          ${line.event === "failed" && html`
            ${line.detail && html`<code class="error-text toned">${errorText(line.detail)}</code>`}
            <${Text} title="Traceback" text=${run?.traceback} open=${last} />`}
        </li>`;
    })}</ol>`;
}
