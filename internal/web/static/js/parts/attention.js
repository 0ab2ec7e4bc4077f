// What needs someone: batches with held or failed jobs, and those that cannot get going.

import { orFailure } from '../core/api.js';
import { secondsBetween } from '../core/clock.js';
import { h } from '../core/dom.js';
import { count } from '../core/format.js';
import { to } from '../core/route.js';
import { addressOf } from './batches.js';
import { card, empty } from './blocks.js';
import { prose } from './prose.js';
import { ending, FAILED, glyph } from './states.js';

const MOST = 4;
const LATELY = 24 * 3600; // seconds for which a finished batch's failures are news

function troubleOf(batch) {
  if (batch.held) return 'held';
  if (batch.finished_at && secondsBetween(batch.finished_at) > LATELY) return null;
  if (batch.failed) return 'failed';
  return batch.idle && !batch.running && !batch.done ? 'idle' : null;
}

async function reasonFor(get, batch, trouble) {
  const query = { batch: batch.id, limit: 1 };
  const { jobs: [job] = [] } = await orFailure(trouble === 'failed' ? get('history', { ...query, constraint: FAILED }) : get('jobs', { ...query, state: trouble }));
  if (!job) return '';
  if (trouble !== 'idle') return job.reason ?? `${ending(job)} from ${job.node ? `node ${job.node}` : `job ${job.id}`}`;
  return (await orFailure(get(`jobs/${job.id}/why`))).groups?.[0]?.summary ?? '';
}

// attention remembers reasons for a while, since finding one may take a search of the queue.
export function attention() {
  let known = new Map();

  async function load(get, batches) {
    const troubled = batches.filter(troubleOf).sort((a, b) => (troubleOf(a) === 'idle') - (troubleOf(b) === 'idle'));
    const items = await Promise.all(troubled.slice(0, MOST).map(async batch => {
      const trouble = troubleOf(batch), key = `${batch.id} ${trouble} ${Math.floor(Date.now() / 15_000)}`;
      return { batch, trouble, key, reason: known.get(key) || await reasonFor(get, batch, trouble) };
    }));
    known = new Map(items.map(item => [item.key, item.reason]));
    return { items, more: troubled.length - items.length };
  }

  const draw = ({ items, more }) => card('Needs attention', more > 0 && h('a', { href: to('batches') }, `${count(more)} more`),
    items.length ? h('ul.list', items.map(entry)) : empty('All is well', 'Batches with held, failed or waiting jobs show up here.'));

  return { load, draw };
}

function entry({ batch, trouble, reason }) {
  const href = batch.dag ? addressOf(batch) : to(`batches/${batch.id}`, { state: trouble });
  return h('li', { key: batch.id }, glyph(trouble),
    h('a', { href }, `${batch.name}: ${count(batch[trouble])} ${trouble === 'idle' ? 'waiting' : trouble}`, h('span.faint', ` · ${batch.owner}`)),
    h('p', { title: reason }, prose(reason)));
}
