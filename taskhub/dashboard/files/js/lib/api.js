// The public HTTP API, called as whoever is logged in.
import { parse } from "./json.js";
import { route, session, url } from "./router.js";

export class ApiError extends Error {
  constructor(message, status = 0, fields = {}) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

/** Resolves to the response, if it is a success. `tenant` is for operators; "" means all tenants. */
export async function request(path, { method = "GET", query, body, signal, tenant = route.value.tenant } = {}) {
  const headers = { "X-CSRFToken": session.csrfToken };
  if (session.operator && tenant) headers["X-Tenant-Id"] = encodeURIComponent(tenant);
  if (body) headers["Content-Type"] = "application/json";
  const options = { method, headers, signal, cache: "no-store", body: body && JSON.stringify(body) };
  const response = await fetch(url(`api/${path}`, query), options).catch(() => {
    throw new ApiError("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) location.assign(url("login", { next: location.pathname + location.search }));
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => ({ message: `The server answered ${response.status}.` }));
  throw new ApiError(problem.message, response.status, problem.fields);
}

export async function call(path, { read = parse, ...options } = {}) {
  const text = await (await request(path, options)).text();
  return text ? read(text) : null;
}

export const post = (path, body = {}, options = {}) => call(path, { method: "POST", body, ...options });
