import { render } from "preact";
import { html } from "./lib/html.js";
import { start } from "./lib/live.js";
import { link, route } from "./lib/router.js";
import { DeadLetters } from "./pages/dead.js";
import { Limits } from "./pages/limits.js";
import { Overview } from "./pages/overview.js";
import { Schedules } from "./pages/schedules.js";
import { Submit } from "./pages/submit.js";
import { Task } from "./pages/task.js";
import { Tasks } from "./pages/tasks.js";
import { Frame } from "./parts/frame.js";

// Their paths are also in dashboard/urls.py.
const SECTIONS = [
  { path: "", name: "Overview", icon: "layout-dashboard", page: Overview },
  { path: "tasks", name: "Tasks", icon: "list", page: Tasks },
  { path: "dead", name: "Dead letters", icon: "skull", page: DeadLetters },
  { path: "schedules", name: "Schedules", icon: "calendar-clock", page: Schedules },
  { path: "limits", name: "Limits", icon: "gauge", page: Limits },
  { path: "submit", name: "Submit", icon: "plus", page: Submit },
];

function App() {
  const { path, query, tenant } = route.use();
  const [first, ...rest] = path.split("/");
  const section = SECTIONS.find((each) => each.path === first);
  const id = decodeURIComponent(rest.join("/"));
  return html`
    <${Frame} sections=${SECTIONS.map((each) => ({ ...each, href: link(each.path) }))} current=${first}>
      <${id ? Task : section.page} key="${tenant} ${path}" id=${id} query=${query} />
    <//>`;
}

// Without it, large integers would be shown and sent with the wrong digits. The page says which browsers have it.
if (JSON.rawJSON) {
  const app = document.getElementById("app");
  app.replaceChildren();
  render(html`<${App} />`, app);
  start();
}
