import { post } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { html, useEffect, useMemo, useRef, useState } from "../lib/html.js";
import { pretty } from "../lib/json.js";
import { useResource } from "../lib/live.js";
import { go, link, refine, route, taskPath } from "../lib/router.js";
import { tell } from "../parts/actions.js";
import { Card, Choices, Empty, Field, Notice, Page, Pending } from "../parts/basics.js";
import { Parameter, parameters } from "../parts/schema-form.js";
import { bodyOf, payloadOf, payloadTexts, withoutSecrets } from "../parts/submission.js";
import { readTask } from "./task.js";

const WHENS = [["now", "Now"], ["later", "Later"], ["repeat", "Repeatedly"]];
const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

function NextRuns({ cron = "", timezone }) {
  const [runs, setRuns] = useState([]);
  useEffect(() => {
    const outdated = new AbortController();
    const look = () => post("schedules/preview", { cron, timezone: timezone || null, count: 3 }, { signal: outdated.signal })
      .then(({ nextRuns }) => setRuns(nextRuns), () => {}); // half typed; submitting says what is wrong
    const timer = cron.trim() && setTimeout(look, 300);
    setRuns([]);
    return () => (clearTimeout(timer), outdated.abort());
  }, [cron, timezone]);
  return runs.length > 0 && html`<div class="small muted"><b>Next runs, in your time</b><ul>${runs.map((at) => html`<li>${moment(at)}</li>`)}</ul></div>`;
}

function Form({ types, like, query }) {
  const type = types.find((each) => each.name === (query.type ?? like?.type)) ?? types.find((each) => each.public) ?? types[0];
  const when = WHENS.some(([value]) => value === query.when) ? query.when : "now";
  const copied = like?.type === type.name ? like : null;
  const [options, setOptions] = useState({ timezone: ZONE, ...(copied && { queue: like.queue, priority: String(like.priority) }) });
  const [payloads, setPayloads] = useState(new Map());
  const [error, setError] = useState(null);
  const [busy, setBusy] = useState(false);
  const form = useRef();
  useEffect(() => setError(null), [type.name]);
  useEffect(() => form.current.querySelector("[aria-invalid=true]")?.focus(), [error]);

  const untouched = useMemo(() => payloadTexts(type, copied ? withoutSecrets(type, copied.payload) : {}), [type.name, copied?.id]);
  const payload = payloads.get(type.name) ?? untouched;
  const setPayload = (texts) => setPayloads(new Map(payloads).set(type.name, texts));
  const raw = "payload" in payload;
  const problem = (name) => Object.entries(error?.fields ?? {})
    .filter(([field]) => `${field.replace(/^task\./, "")}.`.replace("[", ".").startsWith(`${name}.`))
    .map(([field, problems]) => (field.endsWith(name) ? "" : `${field.split(`${name}.`).at(-1)}: `) + problems.join(" ")).join(" ");
  const option = (name, label, { note, help, ...attributes } = {}) => html`
    <${Field} key=${name} label=${label} note=${note} help=${help} problem=${problem(name)} control=${(ties) => html`
      <input ...${ties} ...${attributes} autocomplete="off" value=${options[name] ?? ""} onInput=${(event) => setOptions({ ...options, [name]: event.target.value })} />`} />`;

  function editAs(json) {
    try {
      const value = payloadOf(type, payload) ?? {};
      const texts = json ? { payload: pretty(value) } : payloadTexts(type, value);
      if (!json && "payload" in texts) tell("The fields cannot hold this payload as it is, so it stays JSON.", "warn");
      setPayload(texts);
      setError(null);
    } catch (failure) {
      setError(failure);
    }
  }

  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    try {
      const made = await post(when === "repeat" ? "schedules" : "tasks", bodyOf(type, { ...options, ...payload }, when));
      if (made.deduplicated) tell("This task was already submitted with that idempotency key.", "warn");
      go(link(when === "repeat" ? "schedules" : taskPath(made.id)));
    } catch (failure) {
      setError(failure);
      setBusy(false);
    }
  }

  const fields = raw ? [] : parameters(type.schema);
  return html`
    <form class="split" ref=${form} onSubmit=${submit} noValidate>
      <div class="stack">
        <${Card}><div class="body">
          <${Field} label="Type" help=${type.description.split("\n\n")[0]} problem=${problem("type")} control=${(ties) => html`
            <select ...${ties} value=${type.name} onChange=${(event) => refine({ type: event.target.value }, { replace: true })}>
              ${types.map(({ name }) => html`<option key=${name} value=${name}>${name}</option>`)}
            </select>`} />
        </div><//>
        <${Card} title="Payload" aside=${type.schema && html`<${Choices} label="Edit the payload as" options=${[[false, "Fields"], [true, "JSON"]]} value=${raw} choose=${editAs} />`}>
          <div class="body stack">
            ${raw && html`<${Field} label="Keyword arguments" note="a JSON object" problem=${problem("payload")} control=${(ties) => html`
              <textarea ...${ties} class="mono tall" spellcheck=${false} value=${payload.payload} onInput=${(event) => setPayload({ payload: event.target.value })} />`} />`}
            ${fields.map((parameter) => html`
              <${Parameter} key="${type.name} ${parameter.field}" parameter=${parameter} text=${payload[parameter.field]}
                problem=${problem(parameter.field)} change=${(text) => setPayload({ ...payload, [parameter.field]: text })} />`)}
            ${!raw && !fields.length && html`<p class="muted">This type takes no named arguments.</p>`}
          </div>
        <//>
      </div>
      <div class="stack">
        <${Card} title="Run" aside=${html`<${Choices} label="When to run" options=${WHENS} value=${when} choose=${(value) => refine({ when: value }, { replace: true })} />`}>
          <div class="body stack">
            ${when === "later" && option("runAt", "At", { type: "datetime-local", note: ZONE })}
            ${when === "repeat" && html`
              ${option("name", "Name of the schedule")}
              ${option("cron", "Cron expression", { class: "mono", placeholder: "0 6 * * mon-fri", help: "Minute, hour, day, month, day of the week." })}
              ${option("timezone", "Time zone", { placeholder: "UTC" })}
              <${NextRuns} cron=${options.cron} timezone=${options.timezone} />`}
            <div class="fields">
              ${option("priority", "Priority", { note: "0 to 10", inputMode: "numeric" })}
              ${option("queue", "Queue", { placeholder: type.queue ?? "" })}
              ${option("maxRetries", "Retries", { placeholder: type.maxRetries ?? "", inputMode: "numeric" })}
              ${option("timeout", "Timeout", { note: "seconds", inputMode: "decimal" })}
            </div>
            ${when !== "repeat" && option("idempotencyKey", "Idempotency key")}
            ${error && html`<${Notice} tone="bad">${error.message}<//>`}
            <button class="primary" aria-disabled=${busy}>${when === "repeat" ? "Create the schedule" : "Submit"}</button>
            ${!route.value.tenant && html`<p class="small muted">It goes to the tenant <b>default</b>, since none is chosen.</p>`}
          </div>
        <//>
      </div>
    </form>`;
}

export function Submit({ query }) {
  const { data, error } = useResource("task-types");
  const like = useResource(query.like ? taskPath(query.like) : null, { read: readTask });
  const types = data?.results ?? [];
  const unknown = like.data && !types.some((type) => type.name === like.data.type);
  const body = !data || (query.like && !like.data) ? html`<${Card}><${Pending} error=${error ?? like.error} /><//>`
    : types.length && !unknown ? html`<${Form} key=${query.like} types=${types} like=${like.data} query=${query} />`
    : html`<${Card}><${Empty} icon="inbox" title=${unknown ? `${like.data.type} is not public` : "No public task types"}
        text=${html`Only types declared with <code>@task(public=True)</code> can be submitted from here.`} /><//>`;
  return html`<${Page} title=${query.when === "repeat" ? "New schedule" : "Submit a task"}>${body}<//>`;
}
