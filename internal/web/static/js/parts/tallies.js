// How many of a batch's jobs, or a DAG's nodes, are in each state.

import { secondsBetween } from '../core/clock.js';
import { h } from '../core/dom.js';
import { count, duration } from '../core/format.js';
import { progressBar } from './bars.js';
import { timeLeft } from './batches.js';
import { figures } from './blocks.js';
import { ORDER, state } from './states.js';

const rare = ['removed', 'futile'];

export function tallies(counts, total, batch) {
  const shown = ORDER.filter(name => counts[name] || (name in counts && !rare.includes(name)));
  const figure = name => counts[name] ? [state(name), count(counts[name])] : [h('span.none', state(name)), h('span.faint', 0)];
  const time = batch && (batch.finished_at ? ['Took', duration(secondsBetween(batch.submitted_at, batch.finished_at))] : ['Time left', timeLeft(batch)]);
  return h('div.card.tallies', { key: 'tallies' }, figures(...shown.map(figure), time), progressBar(counts, total));
}
