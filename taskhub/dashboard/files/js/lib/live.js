// The one stream that keeps every page current. Nothing is fetched on a timer, only because the stream said so.
import { call, request } from "./api.js";
import { Cell } from "./cell.js";
import { useEffect, useRef, useState } from "./html.js";
import { parse } from "./json.js";
import { route } from "./router.js";

const SILENCE_MS = 35_000; // the server says something at least every 15 s
const LONGEST_RETRY_MS = 8000;
const CATCH_UP_MS = 700;

export const summary = new Cell(null);
export const system = new Cell(null);
/** `state` is connecting, live or lost; a lost one has an `error`. */
export const connection = new Cell({ state: "connecting" });
/** The latest news: `{task}`, `{summary}`, `{system}`, or `{anything: true}` when changes may have been missed. */
export const news = new Cell(null);

export const refresh = () => news.set({ anything: true });

const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
let catchingUp;

const HANDLERS = {
  task: (task) => news.set({ task }),
  skipped() {
    // Under a flood, this comes with every batch.
    catchingUp ??= setTimeout(() => ((catchingUp = null), refresh()), CATCH_UP_MS);
  },
  system(data) {
    system.set(data);
    if (connection.value.state === "live") news.set({ system: data });
  },
  summary(data) {
    summary.set(data);
    if (connection.value.state === "live") return news.set({ summary: data });
    connection.set({ state: "live" });
    refresh();
  },
};

// Not EventSource: it cannot send the tenant's header, and does not say why it failed.
async function listen(stop) {
  const silence = new AbortController();
  const wait = () => setTimeout(() => silence.abort(), SILENCE_MS);
  let timer = wait();
  try {
    const response = await request("stream", { signal: AbortSignal.any([stop, silence.signal]) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done && !stop.aborted; ) {
      clearTimeout(timer);
      timer = wait();
      const events = (rest + chunk.value).split("\n\n");
      rest = events.pop();
      for (const event of events) {
        const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
        HANDLERS[name]?.(parse(data));
      }
    }
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}

async function keepListening(stop) {
  connection.set({ state: "connecting" });
  for (let failures = 0; !stop.aborted; ) {
    const error = await listen(stop).catch((error) => error);
    if (stop.aborted) return;
    failures = connection.value.state === "live" ? 0 : failures + 1;
    connection.set(failures ? { state: "lost", error } : { state: "connecting" });
    await sleep(Math.min(LONGEST_RETRY_MS, 400 * 2 ** failures) * (0.5 + Math.random() / 2));
  }
}

export function start() {
  let stream, tenant = route.value.tenant;
  function restart() {
    stream?.abort();
    // A browser has six connections to a host for all its tabs, so a hidden one gives its own back.
    if (!document.hidden) keepListening((stream = new AbortController()).signal);
  }
  route.listen((next) => {
    if (next.tenant === tenant) return;
    tenant = next.tenant;
    summary.set(null);
    restart();
  });
  document.addEventListener("visibilitychange", restart);
  addEventListener("online", restart);
  restart();
}

export const countsChanged = (item) => item.summary;
export const anyNews = () => true;

/**
 * GET `path` (unless it is null), and again after news for which `stale(news, data)` holds, resting `restMs` between.
 * Returns `{data, error}`; what was loaded stays through later errors, except a 404.
 */
export function useResource(path, { stale = () => false, restMs = 1000, ...options } = {}) {
  const key = JSON.stringify([path, options.query, route.value.tenant]);
  const [state, setState] = useState({});
  const latest = useRef();
  latest.current = stale;
  useEffect(() => {
    if (path === null) return;
    const gone = new AbortController();
    let data, busy, again;
    async function load() {
      again = true;
      if (busy) return;
      for (busy = true; again && !gone.signal.aborted; ) {
        let error;
        again = false;
        try {
          data = await call(path, { ...options, signal: gone.signal });
        } catch (failure) {
          error = failure;
          if (error.status === 404) data = undefined;
        }
        if (!gone.signal.aborted) setState({ key, data, error });
        // Without the stream, its return brings the next try.
        const passing = error && (error.status === 0 || error.status === 429 || error.status >= 500);
        again ||= passing && connection.value.state === "live";
        await sleep(passing ? LONGEST_RETRY_MS / 2 : restMs);
      }
      busy = false;
    }
    load();
    const unlisten = news.listen((item) => (item.anything || latest.current(item, data)) && load());
    return () => (gone.abort(), unlisten());
  }, [key]);
  return state.key === key ? state : {};
}
