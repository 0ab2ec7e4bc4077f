// One job: why it stands as it does, what happened to it, what it used and what it wrote.

import { orFailure } from '../core/api.js';
import { secondsBetween } from '../core/clock.js';
import { h } from '../core/dom.js';
import { amount, capital, count, duration, mebibytes, moment, outOf } from '../core/format.js';
import { to } from '../core/route.js';
import { actions } from '../parts/actions.js';
import { gauge } from '../parts/bars.js';
import { card, facts, heading } from '../parts/blocks.js';
import { output } from '../parts/output.js';
import { glyph, jobState, state, wordOf } from '../parts/states.js';
import { table } from '../parts/table.js';
import { whyCard } from '../parts/why.js';

const happenings = {
  submitted: ['Submitted', 'idle'], started: ['Started', 'running'], executing: ['Its program began', 'running'], evicted: ['Evicted', 'removed'],
  held: ['Held', 'held'], released: ['Released', 'idle'], suspended: ['Suspended', 'held'], transferring_output: ['Sending output', 'running'],
  completed: ['Ended'], removed: ['Removed', 'removed'],
};
const resources = { cpus: 'Cores, mean', memory: 'Memory, peak', disk: 'Disk, peak', gpus: 'GPUs', time: 'Time' };
const units = { MiB: mebibytes, seconds: duration };

export function jobPage(visit) {
  const { id, redraw } = visit, written = output(visit);
  let filter = '';

  async function load(get, query) {
    const detail = await get(`jobs/${id}`);
    written.follow(detail.job, query.stream);
    return { ...detail, why: !['running', 'done'].includes(jobState(detail.job)) && await orFailure(get(`jobs/${id}/why`)) };
  }

  function draw({ job, in_queue: queued, batch, timeline, usage, why }) {
    const standing = jobState(job), live = queued && !['completed', 'removed'].includes(job.state);
    const name = job.ad?.JobBatchName; // which may be any value, even a nested ad
    const trail = [['Batches', to('batches')], batch && [typeof name === 'string' && name || `Batch ${batch}`, to(`batches/${batch}`)], job.dag && ['Graph', to(`dags/${job.dag}`)]];
    return [
      heading({
        trail: trail.filter(Boolean), title: `Job ${job.id}`, badge: state(standing),
        about: [job.node && `Node ${job.node}`, job.owner, job.machine && `on ${job.machine}`, live && `${wordOf(standing).toLowerCase()} for ${duration(secondsBetween(job.entered_at))}`],
        actions: h('div.row', job.runs_dag && h('a.button', { href: to(`dags/${job.id}`) }, 'Graph'), actions({
          selection: { ids: [job.id] }, name: `job ${job.id}`, active: live && job.state !== 'held', held: job.state === 'held',
          loss: job.runs_dag ? 'Its DAG will be stopped, with the jobs of its nodes.' : 'It will be stopped and taken out of the queue.',
        })),
      }),
      why && whyCard(standing, why),
      h('div.split', { key: 'detail' },
        h('div.stack.filled', card('Command', null, h('div.body', h('pre.command', job.command))), written.draw()),
        h('div.stack.filled',
          card('Usage against request', null, h('div.body', facts(...usage.map(use => [resources[use.resource] ?? use.resource, against(use)])))),
          card('Timeline', null, h('div.body', h('ol.timeline', timeline.map((event, i) => happening(event, timeline[i - 1], standing))))))),
      attributes(job.ad ?? {}),
    ];
  }

  function attributes(ad) {
    const rows = Object.entries(ad).map(([name, value]) => [name, inClassAd(value)]).sort(([a], [b]) => a.localeCompare(b));
    const oninput = event => {
      filter = event.target.value.toLowerCase();
      redraw();
    };
    return h('details.card', { key: `attributes ${id}` }, h('summary', 'Attributes ', h('span.faint', count(rows.length))),
      h('div.body', h('input', { type: 'search', 'aria-label': 'Filter the attributes', placeholder: 'Filter', oninput })),
      table('Attributes', rows.filter(row => row.join(' ').toLowerCase().includes(filter)), ([name]) => name,
        ['Name', ([name]) => name], ['Value', ([, value]) => value, 'source']));
  }

  return { load, draw };
}

// inClassAd writes a value of an ad as ClassAds do.
function inClassAd(value) {
  if (value === null) return 'undefined';
  return typeof value === 'string' && /^\/Expr\((.*)\)\/$/s.exec(value)?.[1] || JSON.stringify(value);
}

function against({ unit, requested, used }) {
  const format = units[unit] ?? amount;
  if (used === undefined) return requested !== undefined && h('span.faint', `${format(requested)} requested`);
  if (!requested) return format(used);
  const over = used > 1.05 * requested;
  return gauge(used, requested, outOf(used, requested, format) + (over ? ', over' : ''), over ? 'held' : 'running');
}

function happening({ what, happened_at: time, detail }, previous, standing) {
  const [label, tone = standing] = happenings[what] ?? [capital(what), 'idle'];
  const gap = previous && secondsBetween(previous.happened_at, time);
  return h('li', glyph(tone), h('span', label, gap > 0 && h('span.faint', ` after ${duration(gap)}`)),
    h('time.faint', { datetime: time }, moment(time)), detail && h('p.faint', detail));
}
