import { number, sentence } from "../lib/format.js";
import { html } from "../lib/html.js";
import { link, taskPath } from "../lib/router.js";
import { Card, Icon } from "./basics.js";

/** A column for each stage: the steps in one may run side by side. */
export function Workflow({ workflow, current }) {
  const columns = [...Map.groupBy(workflow.steps, (step) => step.stage)];
  const counts = Object.entries(workflow.counts).filter(([, n]) => n).map(([status, n]) => `${number(n)} ${status}`);
  if (workflow.truncated) counts.push(`${number(workflow.steps.length)} shown`);
  return html`
    <${Card} title="Workflow" aside=${html`<span class="small muted">${counts.join(" · ")}</span>`}>
      <ol class="steps">${columns.map(([stage, steps], i) => html`
        <li key=${stage}>
          ${i > 0 && html`<${Icon} name="chevron-right" />`}
          <ul>${steps.map((step) => html`
            <li key=${step.id}>
              <a href=${link(taskPath(step.id))} data-tone=${step.status} aria-current=${step.id === current ? "step" : null}>
                <span class="name clip">${step.type}</span><span class="small toned">${sentence(step.status)}</span>
              </a>
            </li>`)}</ul>
        </li>`)}</ol>
    <//>`;
}
