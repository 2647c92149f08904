// A form for a payload, made from its JSON Schema. What is typed stays text until it is submitted.
import { html } from "../lib/html.js";
import { parseExactly } from "../lib/json.js";
import { Field } from "./basics.js";

const NUMBER = /^([-+]?)(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[-+]?\d+)?$/i;

/** Each parameter's name, kind (text, number, choice or json) and hints. */
export function parameters(schema) {
  const resolve = (part) => ({ ...schema.$defs?.[part.$ref?.split("/").pop()], ...part });
  return Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const forms = (property.anyOf ?? [property]).map(resolve).filter((form) => form.type !== "null");
    const only = forms.length === 1 ? forms[0] : {};
    const choices = only.enum ?? (only.type === "boolean" ? [true, false] : null);
    const numeric = ["integer", "number"].includes(only.type);
    // Where a string will do, anything that does not look like a list or an object is one.
    const loose = forms.some((form) => form.type === "string" || !form.type);
    return {
      name, choices, loose,
      field: `payload.${name}`, // as the API names it in an error
      kind: choices ? "choice" : numeric ? "number" : only.type === "string" ? "text" : "json",
      untyped: forms.some((form) => form.type !== "string" && !["array", "object"].includes(form.type)),
      required: schema.required?.includes(name),
      described: [forms.map((form) => form.format ?? form.type ?? "any").join(" or "), bounds(only)].filter(Boolean).join(", "),
      help: property.description,
      fallback: property.default,
    };
  });
}

function bounds({ minimum, maximum }) {
  const [low, high] = [minimum, maximum].map((bound) => JSON.stringify(bound));
  return low && high ? `${low} to ${high}` : low ? `at least ${low}` : high && `at most ${high}`;
}

/** A typed number, as JSON with all its digits. */
export function toNumber(text) {
  const [matched, sign, whole, fraction, exponent = ""] = NUMBER.exec(text.trim()) ?? [];
  if (!matched) throw new Error("Enter a number, such as 12 or 0.5, with no separators.");
  return JSON.rawJSON(`${sign === "-" ? "-" : ""}${whole || 0}${fraction ? `.${fraction}` : ""}${exponent}`);
}

export function toJson(text) {
  try {
    return parseExactly(text.trim());
  } catch (error) {
    throw new Error(`This is not JSON: ${error.message}`);
  }
}

/** The value that `text` stands for; undefined leaves the parameter out. Throws if it stands for none. */
export function toValue({ kind, required, loose, untyped }, text = "") {
  if (kind === "text") return text || required ? text : undefined;
  if (!text.trim()) return undefined;
  if (kind === "number") return toNumber(text);
  if (kind === "choice" || !loose || /^\s*[[{"]/.test(text)) return toJson(text);
  try {
    return untyped ? toJson(text) : text;
  } catch {
    return text;
  }
}

/** The opposite of `toValue`. */
export const toText = ({ kind }, value) =>
  value === undefined || (value === null && kind !== "json") ? "" : kind === "text" && typeof value === "string" ? value : JSON.stringify(value);

export function Parameter({ parameter, text = "", change, problem }) {
  const { name, kind, choices, required, described, help, fallback } = parameter;
  const placeholder = fallback == null ? "" : toText(parameter, fallback);
  const common = { value: text, "aria-required": required, onInput: (event) => change(event.target.value) };
  const control = (ties) => {
    if (kind === "number") return html`<input ...${ties} ...${common} placeholder=${placeholder} autocomplete="off" />`;
    if (kind !== "choice") {
      return html`<textarea ...${ties} ...${common} rows="1" placeholder=${placeholder} class=${kind === "json" ? "mono" : null} spellcheck=${false} />`;
    }
    return html`
      <select ...${ties} ...${common}>
        <option value="">${required ? "Choose…" : `Default${placeholder && `: ${placeholder.replace(/^"|"$/g, "")}`}`}</option>
        ${choices.map((choice) => html`<option value=${JSON.stringify(choice)}>${typeof choice === "string" ? choice : JSON.stringify(choice)}</option>`)}
      </select>`;
  };
  const note = `${described}${kind === "json" && !parameter.loose ? ", as JSON" : ""}${required ? " · required" : ""}`;
  return html`<${Field} label=${name} note=${note} help=${help} problem=${problem} control=${control} />`;
}
