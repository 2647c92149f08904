const plain = new Intl.NumberFormat();
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = (n) => plain.format(n);
export const compact = (n) => short.format(n);
export const moment = (at) => full.format(new Date(at));
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const secondsBetween = (from, to) => Math.max(0, new Date(to) - new Date(from)) / 1000;

const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

/** Such as "340ms", "2.5s" or "3m 20s". `parts` is the most units to name. */
export function duration(seconds, parts = 2) {
  if (seconds < 0.9995) return seconds > 0 && seconds < 0.0005 ? "<1ms" : `${Math.round(seconds * 1000)}ms`;
  if (seconds < 10 && parts > 1) return `${+seconds.toFixed(1)}s`;
  const first = UNITS.findIndex(([, size]) => Math.round(seconds) >= size);
  let rest = Math.round(seconds);
  const named = UNITS.slice(first, first + parts).map(([unit, size]) => {
    const n = Math.floor(rest / size);
    rest -= n * size;
    return n ? n + unit : "";
  });
  return named.join(" ").trim();
}

export function relative(at, now) {
  const seconds = (new Date(at) - now) / 1000;
  if (Math.abs(seconds) < 1) return "just now";
  return seconds < 0 ? `${duration(-seconds, 1)} ago` : `in ${duration(seconds, seconds < 3600 ? 1 : 2)}`;
}

export function bytes(n) {
  const power = Math.min(3, Math.floor(Math.log2(n || 1) / 10));
  return `${+(n / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}
