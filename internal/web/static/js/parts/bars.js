// Bars of progress and of use.

import { h } from '../core/dom.js';
import { outOf, sum } from '../core/format.js';
import { inWords, present, toneOf } from './states.js';

const THINNEST = 0.015; // so that one failure in a million shows

// segments divides a width among some counts of states.
export function segments(counts, total) {
  const shares = present(counts).map(name => ({ name, share: Math.max(THINNEST, counts[name] / total) }));
  const whole = Math.max(1, sum(shares, part => part.share));
  let x = 0;
  return shares.map(({ name, share }) => {
    const segment = { key: name, class: toneOf(name), x: `${100 * x / whole}%`, width: `${100 * share / whole}%`, height: '100%' };
    x += share;
    return h('rect.share', segment);
  });
}

export const progressBar = (counts, total) => h('svg.bar', { role: 'img', 'aria-label': inWords(counts) }, segments(counts, total));

export const progress = batch =>
  h('div.gauge', progressBar(batch, batch.total), h('span', outOf(batch.done, batch.total)));

export const gauge = (used, total, text, tone = 'running') => h('div.gauge',
  h('svg.bar', { 'aria-hidden': 'true' }, h('rect', { class: tone, width: `${total ? Math.min(100, 100 * used / total) : 0}%`, height: '100%' })),
  h('span', text));

// use shows how much of a resource jobs have, if there is any of it.
export const use = ({ used, total }, format) => total > 0 && gauge(used, total, outOf(used, total, format));
