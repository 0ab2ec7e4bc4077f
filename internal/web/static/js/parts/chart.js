// A chart of values over time. The pointer, or the arrow keys, read it at one moment.

import { h } from '../core/dom.js';
import { amount, clock, compact, day, moment } from '../core/format.js';
import { card } from './blocks.js';

// chart returns a function that draws it, from times in milliseconds and series of {label, tone, values}.
export function chart(title, redraw) {
  let pointed = null; // a share of the width

  function point(share) {
    pointed = share === null ? null : Math.min(1, Math.max(0, share));
    redraw();
  }

  const listeners = {
    onpointermove(event) {
      const box = event.currentTarget.getBoundingClientRect();
      point((event.clientX - box.left) / box.width);
    },
    onkeydown(event) {
      const step = { ArrowLeft: -0.02, ArrowRight: 0.02 }[event.key];
      if (step && !event.altKey) point((pointed ?? 1) + step);
    },
    onpointerleave: () => point(null),
    onblur: () => point(null),
  };

  return (times, series) => {
    const end = times.at(-1), span = Math.max(end - times[0], 30_000);
    const across = time => 100 * (1 - (end - time) / span);
    const top = ceiling(Math.max(...series.flatMap(s => s.values)));
    const at = Math.max(0, times.findLastIndex(time => across(time) <= 100 * (pointed ?? 1)));
    const cursor = `${across(times[at])}%`;
    const label = `${title}: ${series.map(s => `${s.label} ${amount(s.values[at])}`).join(', ')} at ${moment(times[at])}`;
    return card(title, legend(series, at, pointed !== null && moment(times[at])),
      h('figure.chart', h('svg', { role: 'img', tabindex: 0, 'aria-label': label, ...listeners },
        axes(top, end, span, across),
        h('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none' }, series.filter((s, i) => i === 0 || s.values.some(Boolean)).map(s => curve(s, times.map(across), top))),
        pointed !== null && h('line.cursor', { x1: cursor, x2: cursor, y2: '100%' }))));
  };
}

// ceiling is a round number at or above a value, whose half is whole.
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].find(n => n * unit >= value && (n * unit) % 2 === 0);
}

function axes(top, end, span, across) {
  const step = 1000 * ([15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400].find(s => span / s <= 4000) ?? 172800);
  const label = time => step < 86_400_000 ? clock(time, step < 60_000) : day(time);
  const local = end - 60_000 * new Date(end).getTimezoneOffset(); // ticks fall on round times of this zone
  const ticks = [];
  for (let time = end - local % step; time >= end - span; time -= step) ticks.push(time);
  return h('g',
    [0, 50, 100].map(y => [
      h('line.grid', { x2: '100%', y1: `${y}%`, y2: `${y}%` }),
      h('text', { x: -8, y: `${y}%`, dy: 4, 'text-anchor': 'end' }, compact(top * (1 - y / 100)))]),
    ticks.filter(time => across(time) < 95).map(time =>
      h('text', { x: `${across(time)}%`, y: '100%', dy: 17, 'text-anchor': 'middle' }, label(time))));
}

function curve({ tone, values }, xs, top) {
  const line = values.map((value, i) => `${xs[i].toFixed(2)},${(100 - 100 * value / top).toFixed(1)}`).join(' ');
  return h('g', { key: tone, class: tone }, h('polygon.area', { points: `${xs[0]},100 ${line} 100,100` }), h('polyline.line', { points: line }));
}

const legend = (series, at, time) => h('div.legend', time && h('span', time), series.map(({ label, tone, values }) =>
  h('span', { key: label, class: tone },
    h('svg', { width: 14, height: 4, 'aria-hidden': 'true' }, h('line', { x2: 14, y1: 2, y2: 2 })), label, h('b', amount(values[at])))));
