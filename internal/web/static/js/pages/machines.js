// The pool's machines, and its fleets of pilots.

import { h } from '../core/dom.js';
import { amount, count, mebibytes, outOf, percent, plural } from '../core/format.js';
import { use } from '../parts/bars.js';
import { card, empty, figures, heading } from '../parts/blocks.js';
import { state } from '../parts/states.js';
import { PAGE, pager, table } from '../parts/table.js';

const figure = (label, { used, total }, format) => total > 0 && [label, percent(used, total), outOf(used, total, format)];
const users = machine => Object.entries(machine.users).sort(([, a], [, b]) => b - a).map(([name, cores]) => `${name.split('@')[0]} ${cores}`).join(', ');

export const machinesPage = () => ({
  load: (get, { page }) => get('machines', { after: page, limit: PAGE }),

  draw: ({ machines, total, next, fleets }, { capacity }) => [
    heading({ title: 'Machines', about: [plural(total, 'machine'), capacity?.asleep > 0 && `${count(capacity.asleep)} asleep`] }),
    capacity?.machines > 0 && figures(
      figure('Cores in use', capacity.cpus), figure('Memory in use', capacity.memory_mib, mebibytes), figure('GPUs in use', capacity.gpus)),
    card('By name', h('span.faint', 'To add one: ', h('code', 'kuntur invite')),
      machines.length ? table('Machines', machines, machine => machine.name,
        ['Machine', machine => [machine.name, machine.pilot && h('span.tag', 'pilot')], 'clipped'],
        ['State', machine => state(machine.state)],
        ['Cores', machine => use(machine.cpus), 'wide'],
        ['Memory', machine => use(machine.memory_mib, mebibytes), 'wide'],
        machines.some(machine => machine.gpus.total) && ['GPUs', machine => machine.gpus.total > 0 && outOf(machine.gpus.used, machine.gpus.total), 'number'],
        ['Load', machine => machine.load === undefined ? '–' : amount(machine.load), 'number spaced optional'],
        ['Platform', machine => machine.platform, 'optional faint'],
        ['Cores by user', users, 'clipped optional'])
        : empty('No machines', 'This prints a command to run on each machine that should join.', 'kuntur invite'),
      pager(machines.length, next, total)),
    fleets.length > 0 && card('Pilots', null, table('Fleets of pilots', fleets, fleet => fleet.name,
      ['Fleet', fleet => fleet.name], ['State', fleet => fleet.summary, 'rest'], ['Trouble', fleet => fleet.trouble, 'rest toned failed'])),
  ],
});
