import { Cell } from "../lib/cell.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { Card } from "./basics.js";

const HEIGHT = 190;
const clockTime = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });

/** Counts changes of theme: a canvas does not follow CSS, so it is drawn again after each. */
export const themeChanges = new Cell(0);
export const themeChanged = () => themeChanges.set(themeChanges.value + 1);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", themeChanged);
document.fonts.addEventListener("loadingdone", themeChanged);

function options(box, series, tick, whole, point) {
  const colours = [...box.closest(".card").querySelectorAll(".legend .dot")].map((dot) => getComputedStyle(dot).backgroundColor);
  const { color, borderColor } = getComputedStyle(box);
  const axis = { stroke: color, font: "11px Inter, system-ui, sans-serif", ticks: { show: false } };
  const fade = (colour) => ({ ctx, bbox }) => {
    const gradient = ctx.createLinearGradient(0, bbox.top, 0, bbox.top + bbox.height);
    for (const [at, alpha] of [[0, 0.26], [1, 0.02]]) gradient.addColorStop(at, colour.replace(")", `, ${alpha})`));
    return gradient;
  };
  const steps = [-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7].filter((power) => !whole || power >= 0);
  return {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [10, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { size: 7 } },
    scales: { y: { range: (_, __, max) => [0, max ? max * 1.12 : 1] } },
    axes: [
      { ...axis, size: 30, space: 90, grid: { show: false }, values: (_, times) => times.map((t) => clockTime.format(t * 1000)) },
      {
        ...axis, size: 56, space: 36, grid: { stroke: borderColor, width: 1 },
        incrs: steps.flatMap((power) => [1, 2, 5].map((n) => +`${n}e${power}`)),
        values: (_, values) => values.map((value) => (value ? tick(value) : "0")),
      },
    ],
    series: [{}, ...series.flatMap(({ filled }, i) => {
      // A value between two gaps has no line to show it.
      const points = { show: false, size: 5, fill: colours[i], filter: (plot, s) => lonely(plot.data[s]) };
      const line = { stroke: colours[i], width: 1.75, points };
      return [{ ...line, fill: filled ? fade(colours[i]) : undefined, paths: uPlot.paths.spline() }, { ...line, dash: [2, 4] }];
    })],
    hooks: { setCursor: [(plot) => point(plot.cursor.idx)] },
  };
}

const lonely = (values) => [...values.keys()].filter((i) => values[i] != null && values[i - 1] == null && values[i + 1] == null);

/** `series` are `{name, tone, values, overall, filled}`. The legend reads `overall`, or the minute under the pointer. */
export function Chart({ title, unit, times, series, format, tick = format, whole, empty }) {
  const box = useRef(), plot = useRef();
  const [index, setIndex] = useState(null);
  // The minute under way is dotted, or it would look like a slump.
  const lines = (values) => [values.with(-1, null), values.map((value, i) => (i < values.length - 2 ? null : value))];
  const blank = ({ values }) => values.every((value) => (whole ? !value : value === null));
  const data = [times, ...series.flatMap((each) => lines(blank(each) ? each.values.map(() => null) : each.values))];
  useLayoutEffect(() => {
    const made = (plot.current = new uPlot(options(box.current, series, tick, whole, setIndex), data, box.current));
    const observer = new ResizeObserver(([{ contentRect }]) => made.setSize({ width: contentRect.width, height: HEIGHT }));
    observer.observe(box.current);
    return () => (observer.disconnect(), made.destroy());
  }, [themeChanges.use()]);
  useLayoutEffect(() => plot.current.setData(data), [times]);
  const pointed = times[index] !== undefined;
  return html`
    <${Card} title=${title} aside=${html`<span class="muted small">${pointed ? clockTime.format(times[index] * 1000) : unit}</span>`}>
      <ul class="legend">${series.map(({ name, tone, values, overall }) => {
        const value = pointed ? values[index] : overall;
        return html`<li data-tone=${tone}><span><i class="dot" />${name}</span><b>${value == null ? "–" : format(value)}</b></li>`;
      })}</ul>
      <div class="plot">
        <div ref=${box} role="img" aria-label="${title}, ${unit}" />
        ${series.every(blank) && html`<p>${empty}</p>`}
      </div>
    <//>`;
}
