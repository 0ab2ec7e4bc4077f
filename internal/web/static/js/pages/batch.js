// One batch, and its jobs a page at a time.

import { orFailure } from '../core/api.js';
import { secondsBetween } from '../core/clock.js';
import { h } from '../core/dom.js';
import { duration, moment, plural } from '../core/format.js';
import { to } from '../core/route.js';
import { actions } from '../parts/actions.js';
import { addressOf } from '../parts/batches.js';
import { empty, heading, search, tabs } from '../parts/blocks.js';
import { explained } from '../parts/prose.js';
import { batchState, ending, FAILED, jobState, state } from '../parts/states.js';
import { PAGE, pager, table } from '../parts/table.js';
import { tallies } from '../parts/tallies.js';
import { whyCard } from '../parts/why.js';

export function batchPage({ id }) {
  async function load(get, query) {
    const batch = await get(`batches/${id}`);
    const which = query.state || (batch.finished_at ? 'finished' : '');
    const past = ['finished', 'failed'].includes(which);
    const constraint = [which === 'failed' && FAILED, query.where].filter(Boolean).map((part, _, all) => all.length > 1 ? `(${part})` : part).join(' && ');
    const list = await orFailure(get(past ? 'history' : 'jobs', { batch: id, state: !past && which, constraint, after: query.page, limit: PAGE }));
    const stuck = !batch.running && list.jobs?.find(job => ['idle', 'held'].includes(job.state));
    return { batch, list, stuck, why: stuck && await orFailure(get(`jobs/${stuck.id}/why`)) };
  }

  function draw({ batch, list, stuck, why }) {
    const queued = batch.idle + batch.running + batch.held;
    const choices = batch.finished_at ? [['', 'Finished']] : [['', 'In the queue'], ['running', 'Running'], ['idle', 'Idle'], ['held', 'Held'], ['finished', 'Finished']];
    return [
      heading({
        trail: [['Batches', to('batches')], ...batch.dag ? [['Graph', addressOf(batch)]] : []],
        title: batch.name, badge: state(batchState(batch)),
        about: [`Batch ${batch.id}`, plural(batch.total, batch.dag ? 'node' : 'job'), batch.owner, `submitted ${moment(batch.submitted_at)}`],
        actions: actions({
          selection: { batch: batch.id }, name: batch.name, active: batch.dag ? !batch.finished_at : queued > batch.held, held: batch.held > 0,
          loss: `Its ${plural(queued, 'job')} in the queue will be stopped and taken out.`,
        }),
      }),
      tallies(batch, batch.total, batch),
      h('section.card', { key: 'jobs', 'aria-label': 'Jobs' },
        h('header', tabs('State', 'state', [...choices, ['failed', 'Failed']]), search('Constraint', 'where', 'Constraint, such as ProcId < 10')),
        why && h('div.body', { key: 'why' }, whyCard(stuck.state, why)),
        jobList(list)),
    ];
  }

  return { load, draw };
}

// withoutDirectory shortens the first word of a command, which may be in quotes.
const withoutDirectory = command => command.replace(/^(')(?:[^']|'\\'')*\/|^(')[^']*\\(?!'')|^[^\s'"]*\//, '$1$2');

function jobList({ failure, jobs, next }) {
  if (failure) return empty('The jobs cannot be listed', explained(failure));
  return [
    jobs.length ? table('Jobs', jobs, job => job.id,
      ['Job', job => h('a', { href: to(`jobs/${job.id}`) }, job.id)],
      jobs.some(job => job.node) && ['Node', job => job.node, 'clipped'],
      ['State', job => state(jobState(job))],
      ['Time', timeOf, 'number spaced'],
      jobs.some(job => job.machine) && ['Machine', job => job.machine, 'clipped optional'],
      ['Command', job => withoutDirectory(job.command), 'rest optional faint'],
      jobs.some(noteOn) && ['Note', noteOn, 'rest'])
      : empty('No such jobs', 'None of this batch’s jobs matches at the moment.'),
    pager(jobs.length, next)];
}

const noteOn = job => job.reason ?? (jobState(job) === 'failed' ? ending(job) : '');

// timeOf is how long a job has been in its state, or how long it ran.
function timeOf(job) {
  if (!['completed', 'removed'].includes(job.state)) return duration(secondsBetween(job.entered_at));
  return job.started_at ? duration(secondsBetween(job.started_at, job.entered_at)) : '–';
}
