// The pool at a glance.

import { secondsBetween } from '../core/clock.js';
import { h } from '../core/dom.js';
import { amount, count, mebibytes, outOf, percent, plural, sum } from '../core/format.js';
import { to } from '../core/route.js';
import { attention } from '../parts/attention.js';
import { use } from '../parts/bars.js';
import { batchTable, noJobs } from '../parts/batches.js';
import { card, empty, facts, figures, heading, tabs } from '../parts/blocks.js';
import { chart } from '../parts/chart.js';
import { state, wordOf } from '../parts/states.js';

const spans = [['600', '10 min'], ['', 'Hour'], ['86400', 'Day'], ['604800', 'Week']];
const LISTED = 8;

export function overviewPage({ redraw }) {
  const charts = ['Running jobs', 'Waiting jobs', 'Finished per minute'].map(title => chart(title, redraw)), troubles = attention();

  async function load(get, query) {
    const [past, queued, finished] = await Promise.all([
      get('samples', { span_seconds: query.span }), get('batches', { finished: 'false', limit: 200 }), get('batches', { finished: 'true', limit: LISTED })]);
    const batches = [...new Map([...queued.batches, ...finished.batches].map(batch => [batch.id, batch])).values()]; // one may be in both
    return { past, batches, total: queued.total + finished.total, troubled: await troubles.load(get, batches) };
  }

  function draw({ past, batches, total, troubled }, pool) {
    const steps = past.samples, times = steps.map(step => Date.parse(step.began_at));
    const series = (valueOf, ...names) => names.map(name => ({ label: wordOf(name), tone: name, values: steps.map((_, i) => valueOf(name, i)) }));
    const level = (name, i) => steps[i][name], rate = (name, i) => perMinute(past, name, i, pool.asked_at), last = steps.length - 1;
    const queued = name => [state(name), count(pool.jobs[name]), pool.mine[name] === pool.jobs[name] ? null : `${count(pool.mine[name])} yours`];
    const cpus = pool.capacity?.cpus;
    return [
      heading({ title: 'Overview', about: [pool.schedd], actions: tabs('Period', 'span', spans) }),
      figures(queued('running'), queued('idle'), queued('held'),
        ['Finished per minute', amount(rate('done', last) + rate('failed', last)), `${count(sum(steps, step => step.done))} done in this period`],
        cpus && ['Cores in use', percent(cpus.used, cpus.total), outOf(cpus.used, cpus.total)]),
      total === 0 && h('div.card', { key: 'none' }, noJobs()),
      h('div.split', { key: 'charts' },
        h('div.stack',
          h('div.pair', charts[0](times, series(level, 'running')), charts[1](times, series(level, 'idle', 'held'))),
          charts[2](times, series(rate, 'done', 'failed'))),
        h('div.stack.filled', capacity(pool.capacity), troubles.draw(troubled))),
      total > 0 && card('Batches', total > LISTED && h('a', { href: to('batches') }, `All ${count(total)}`), batchTable(batches.slice(0, LISTED))),
    ];
  }

  return { load, draw };
}

// perMinute is the mean over the half minute up to a step. The last step counts only for as long as it had lasted.
function perMinute({ samples, step_seconds: seconds }, name, i, askedAt) {
  const recent = samples.slice(Math.max(0, i - Math.ceil(30 / seconds)), i + 1);
  const lasted = Math.min(recent.length * seconds, secondsBetween(recent[0].began_at, askedAt));
  return 60 * sum(recent, sample => sample[name]) / Math.max(30, lasted); // or a pool's first second would dwarf the rest
}

function capacity(of) {
  if (!of) return card('Slots in use', null, empty('The manager does not answer', 'To find out why:', 'kuntur doctor'));
  return card('Slots in use', h('a', { href: to('machines') }, plural(of.machines, 'machine'), of.asleep > 0 && `, ${count(of.asleep)} asleep`),
    h('div.body', facts(['Cores', use(of.cpus) || 'None'], ['Memory', use(of.memory_mib, mebibytes)], ['GPUs', use(of.gpus)])));
}
