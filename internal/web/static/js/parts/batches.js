// The table of batches.

import { secondsBetween } from '../core/clock.js';
import { h } from '../core/dom.js';
import { count, duration, moment } from '../core/format.js';
import { to } from '../core/route.js';
import { progress } from './bars.js';
import { empty } from './blocks.js';
import { batchState, state } from './states.js';
import { table } from './table.js';

export const noJobs = () => empty('No jobs yet', 'Submit some, and they show up here as they run.', 'kuntur run -- echo hello {} ::: one two three');

export const addressOf = batch => to(batch.dag ? `dags/${batch.id}.0` : `batches/${batch.id}`);

// While nothing runs, an estimate from the pace of late only grows.
export const timeLeft = batch => batch.running && batch.left_seconds !== undefined ? duration(batch.left_seconds) : h('span.faint', '–');

const tally = (name, heading, kind = '') =>
  [heading, batch => batch[name] ? h('span', { class: ['held', 'failed'].includes(name) && `toned ${name}` }, count(batch[name])) : h('span.faint', '–'), `number ${kind}`];

export const batchTable = batches => table('Batches', batches, batch => batch.id,
  ['Batch', batch => [h('a', { href: addressOf(batch), title: batch.name }, batch.name), batch.dag && h('span.tag', 'DAG')], 'clipped'],
  ['State', batch => state(batchState(batch))],
  ['Owner', batch => batch.owner, 'optional'],
  ['Done', progress, 'wide'],
  tally('running', 'Running', 'optional'), tally('idle', 'Idle', 'optional'), tally('held', 'Held'), tally('failed', 'Failed'),
  ['Time left', batch => batch.finished_at ? h('span.faint', `took ${duration(secondsBetween(batch.submitted_at, batch.finished_at))}`) : timeLeft(batch), 'number'],
  ['Submitted', batch => moment(batch.submitted_at), 'number optional faint']);
