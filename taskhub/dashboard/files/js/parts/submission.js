// What the submit form holds, and the request that it stands for.
import { ApiError } from "../lib/api.js";
import { pretty } from "../lib/json.js";
import { parameters, toJson, toNumber, toText, toValue } from "./schema-form.js";

const MASK = "********";

/** Whether a payload can go into the type's fields, and come out the same. */
function fits(type, payload) {
  if (!type.schema || payload?.constructor !== Object) return false;
  const byName = new Map(parameters(type.schema).map((parameter) => [parameter.name, parameter]));
  return Object.entries(payload).every(([name, value]) => {
    const parameter = byName.get(name);
    if (!parameter || (parameter.choices && !parameter.choices.some((choice) => pretty(choice) === pretty(value)))) return false;
    try {
      return pretty(toValue(parameter, toText(parameter, value))) === pretty(value);
    } catch {
      return false;
    }
  });
}

/** The form's texts for a payload: one for each parameter if it fits them, else the whole as `payload`. */
export function payloadTexts(type, payload) {
  if (!fits(type, payload)) return { payload: pretty(payload) };
  return Object.fromEntries(parameters(type.schema).map((each) => [each.field, toText(each, payload[each.name])]));
}

/** Secret arguments come masked, and the mask must not be submitted in their place. */
export const withoutSecrets = (type, payload) =>
  Object.fromEntries(Object.entries(payload).filter(([name, value]) => !(type.secret.includes(name) && value === MASK)));

/** Reads `texts`, and throws for all the bad ones together. */
function reading(texts, build) {
  const problems = {};
  const built = build((name, convert) => {
    try {
      return convert(texts[name] ?? "");
    } catch (error) {
      problems[name] = [error.message];
    }
  });
  if (Object.keys(problems).length) throw new ApiError("Some fields need correcting.", 400, problems);
  return built;
}

const optional = (convert) => (text) => (text.trim() ? convert(text.trim()) : undefined);
const required = (convert) => (text) => {
  if (!text.trim()) throw new Error("This is required.");
  return convert(text.trim());
};

function readPayload(type, texts, read) {
  if ("payload" in texts) return read("payload", optional(toJson));
  return Object.fromEntries(parameters(type.schema).map((each) => [each.name, read(each.field, (text) => toValue(each, text))]));
}

export const payloadOf = (type, texts) => reading(texts, (read) => readPayload(type, texts, read));

/** The body for /api/tasks or, if `when` is "repeat", for /api/schedules. */
export const bodyOf = (type, texts, when) =>
  reading(texts, (read) => {
    const task = {
      type: type.name,
      payload: readPayload(type, texts, read),
      ...Object.fromEntries(["priority", "maxRetries", "timeout"].map((name) => [name, read(name, optional(toNumber))])),
      queue: read("queue", optional(String)),
    };
    if (when === "repeat") {
      return { task, name: read("name", required(String)), cron: read("cron", required(String)), timezone: read("timezone", optional(String)) };
    }
    const runAt = when === "later" ? read("runAt", required((text) => new Date(text).toISOString())) : undefined;
    return { ...task, runAt, idempotencyKey: read("idempotencyKey", optional(String)) };
  });
