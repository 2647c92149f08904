// The address is the dashboard's state: the page, its filters and, for operators, the tenant.
import { Cell } from "./cell.js";

/** Who is logged in, and where the dashboard is mounted. */
export const session = JSON.parse(document.getElementById("session").textContent);

function current() {
  const path = location.pathname.slice(session.root.length).replace(/\/$/, "");
  const query = Object.fromEntries(new URLSearchParams(location.search));
  return { path, query, tenant: session.operator ? (query.tenant ?? "") : session.tenant };
}

export const route = new Cell(current());

export function url(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== ""));
  return session.root + path + (given.size ? `?${given}` : "");
}

/** The address of a page, within the chosen tenant. */
export const link = (path, query) => url(path, { tenant: session.operator ? route.value.tenant : "", ...query });
export const taskPath = (id) => `tasks/${encodeURIComponent(id)}`;

export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  route.set(current());
}

/** Stay on the page, with some of its query changed. */
export const refine = (changes, options) => go(link(route.value.path, { ...route.value.query, ...changes }), options);

addEventListener("popstate", () => route.set(current()));
addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]:not([data-leaves])");
  if (anchor && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(anchor.href);
  }
});
