// The pool's machines, and its fleets of pilots.

import { h } from '../core/dom.js';
import { amount, count, mebibytes, percent, plural } from '../core/format.js';
import { gauge } from '../parts/bars.js';
import { card, empty, figures, heading } from '../parts/blocks.js';
import { state } from '../parts/states.js';
import { PAGE, pager, table } from '../parts/table.js';

const inUse = ({ used, total }, format) => `${format(used)} of ${format(total)}`;
const use = (share, format) => share.total > 0 && gauge(share.used, share.total, inUse(share, format));
const figure = (label, share, format) => share.total > 0 && [label, percent(share.used, share.total), inUse(share, format)];
const users = machine => Object.entries(machine.users).sort(([, a], [, b]) => b - a).map(([name, cores]) => `${name} ${cores}`).join(', ');

export const machinesPage = () => ({
  load: (get, { page }) => get('machines', { after: page, limit: PAGE }),

  draw: ({ machines, total, next, fleets }, { capacity }) => [
    heading({ title: 'Machines', about: [plural(total, 'machine'), capacity?.asleep > 0 && `${count(capacity.asleep)} asleep`] }),
    capacity?.machines > 0 && figures(
      figure('Cores in use', capacity.cpus, count), figure('Memory in use', capacity.memory_mib, mebibytes), figure('GPUs in use', capacity.gpus, count)),
    card('By name', h('span.faint', 'To add one: ', h('code', 'kuntur invite')),
      machines.length ? table('Machines', machines, machine => machine.name,
        ['Machine', machine => [machine.name, machine.pilot && h('span.tag', 'pilot')], 'clipped'],
        ['State', machine => state(machine.state)],
        ['Cores', machine => use(machine.cpus, count), 'wide'],
        ['Memory', machine => use(machine.memory_mib, mebibytes), 'wide roomy'],
        machines.some(machine => machine.gpus.total) && ['GPUs', machine => machine.gpus.total > 0 && inUse(machine.gpus, count), 'number'],
        ['Load', machine => machine.load === undefined ? '–' : amount(machine.load), 'number optional'],
        ['Platform', machine => machine.platform, 'optional faint'],
        ['Cores by user', users, 'clipped optional'])
        : empty('No machines', 'This prints a command to run on each machine that should join.', 'kuntur invite'),
      pager(machines.length, next, total)),
    fleets.length > 0 && card('Pilots', null, table('Fleets of pilots', fleets, fleet => fleet.name,
      ['Fleet', fleet => fleet.name], ['State', fleet => fleet.summary, 'rest'], ['Trouble', fleet => fleet.trouble, 'rest toned failed'])),
  ],
});
