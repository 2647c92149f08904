// What surrounds every page: navigation, the tenant, and word of anything that is wrong.
import { compact } from "../lib/format.js";
import { html, useEffect, useRef } from "../lib/html.js";
import { connection, summary, system, useResource } from "../lib/live.js";
import { go, link, route, session, url } from "../lib/router.js";
import { Overlays } from "./actions.js";
import { asset, Icon, Notice } from "./basics.js";
import { themeChanged, themeChanges } from "./chart.js";

const PULSES = { live: ["good", "Live"], connecting: ["", "Connecting"], lost: ["bad", "Offline"] };
const OTHERS = "…"; // no tenant can have this name

function Pulse() {
  const [tone, text] = PULSES[connection.use().state];
  return html`<span class="pulse" data-tone=${tone} title=${text}><span>${text}</span></span>`;
}

function Banners() {
  const [{ state, error }, facts] = [connection.use(), system.use()];
  if (state === "lost") {
    return html`
      <${Notice} tone="bad">
        <b>Not connected.</b> ${error?.status ? `${error.message} ` : ""}This page may be out of date, and will catch up by itself.
      <//>`;
  }
  return facts?.problems.length > 0 && html`
    <${Notice} tone="warn"><b>${facts.problems.join(" ")}</b> Tasks are still accepted, and wait until this is put right.<//>`;
}

function TenantSwitcher({ section }) {
  const { tenant } = route.use();
  const { data } = useResource("tenants", { query: { limit: 500 }, tenant: "", stale: (item) => item.system });
  const names = new Set([...(data?.results.map((each) => each.name) ?? []), tenant].filter(Boolean));
  const choose = ({ target: { value } }) => go(value === OTHERS ? url("limits", { cursor: data.next }) : url(section, { tenant: value }));
  return html`
    <label class="tenant"><span>Tenant</span>
      <select aria-label="Tenant" value=${tenant} onChange=${choose}>
        <option value="">All tenants</option>
        ${[...names].map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
        ${data?.next && html`<option value=${OTHERS}>Others…</option>`}
      </select>
    </label>`;
}

function ThemeSwitch() {
  themeChanges.use();
  const root = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
  function change() {
    root.dataset.theme = localStorage.taskhubTheme = other === usual ? "" : other;
    themeChanged();
  }
  const label = `Switch to the ${other} theme`;
  return html`<button class="quiet" aria-label=${label} title=${label} onClick=${change}><${Icon} name=${other === "dark" ? "moon" : "sun"} /></button>`;
}

function DeadCount() {
  const dead = summary.use()?.counts.dead;
  return dead > 0 && html`<span class="count" data-tone="dead">${compact(dead)}</span>`;
}

export function Frame({ sections, current, children }) {
  const { path } = route.value;
  const main = useRef(), shown = useRef(path);
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    main.current.focus({ preventScroll: true }); // as a page load would, for the keyboard and screen readers
    scrollTo(0, 0);
  }, [path]);
  return html`
    <a class="skip" href="#main" data-leaves>Skip to the content</a>
    <div class="frame">
      <header class="side">
        <div class="masthead">
          <a class="brand" href=${link("")}><img src=${asset("logo.svg")} alt="" /><span>taskhub</span></a><${Pulse} />
        </div>
        ${session.operator
          ? html`<${TenantSwitcher} section=${current} />`
          : html`<p class="tenant"><span>Tenant</span><b class="clip">${session.tenant}</b></p>`}
        <nav aria-label="Pages">${sections.map(({ path, name, icon, href }) => html`
          <a href=${href} aria-current=${path === current ? "page" : null}>
            <${Icon} name=${icon} />${name}${path === "dead" && html`<${DeadCount} />`}
          </a>`)}
        </nav>
        <nav class="elsewhere" aria-label="Elsewhere">
          <a href=${url("docs")} data-leaves><${Icon} name="book-open" />API reference</a>
          ${session.admin && html`<a href=${session.admin} data-leaves><${Icon} name="settings" />Admin</a>`}
        </nav>
        <div class="account">
          <span class="clip">${session.user}</span>
          <${ThemeSwitch} />
          <form method="post" action=${url("logout")}>
            <input type="hidden" name="csrfmiddlewaretoken" value=${session.csrfToken} />
            <button class="quiet" aria-label="Log out" title="Log out"><${Icon} name="log-out" /></button>
          </form>
        </div>
      </header>
      <main id="main" class="stack" tabindex="-1" ref=${main}><${Banners} />${children}</main>
    </div>
    <${Overlays} />`;
}
