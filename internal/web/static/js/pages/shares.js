// What each user and each group has of the pool.

import { h } from '../core/dom.js';
import { amount, count, outOf, percent, sum } from '../core/format.js';
import { gauge } from '../parts/bars.js';
import { noJobs } from '../parts/batches.js';
import { card, empty, heading } from '../parts/blocks.js';
import { PAGE, pager, table } from '../parts/table.js';

export const sharesPage = () => ({
  load: async (get, { page }) => ({ ...await get('shares'), from: Number(page) || 0 }),

  draw({ users, groups, from }, pool) {
    const cores = pool.capacity?.cpus.total || sum(users, user => user.cores), shown = users.slice(from, from + PAGE);
    return [
      heading({ title: 'Shares', about: ['A user who has had less of the pool of late has a lower priority number, and goes first.'] }),
      card('Users', null, users.length ? table('Users', shown, user => user.name,
        ['User', user => user.name, 'clipped'],
        groups.length > 0 && ['Group', user => user.group, 'optional'],
        ['Cores in use', user => gauge(user.cores, cores, `${amount(user.cores)} (${percent(user.cores, cores)})`), 'wide'],
        ['Running', user => count(user.jobs.running), 'number'],
        ['Idle', user => count(user.jobs.idle), 'number'],
        ['Held', user => count(user.jobs.held), 'number optional'],
        ['Priority', user => amount(user.priority), 'number'],
        ['Factor', user => amount(user.factor), 'number optional faint'],
        ['Core hours', user => user.core_hours.toFixed(1), 'number optional'])
        : noJobs(),
      pager(shown.length, from + PAGE < users.length && from + PAGE, users.length)),
      card('Groups', null, groups.length ? table('Groups', groups, group => group.name,
        ['Group', group => group.name, 'clipped'],
        ['Cores against quota', group => gauge(group.cores, group.quota, outOf(group.cores, group.quota, amount)), 'wide'],
        ['Wanted', group => amount(group.requested), 'number'],
        ['Core hours', group => group.core_hours.toFixed(1), 'number optional'],
        ['Beyond its quota', group => group.surplus ? 'May use what is spare' : h('span.faint', 'Never'), 'number'])
        : empty('No groups', 'To give groups quotas, name them in the manager’s configuration.', 'GROUP_NAMES = physics, chemistry')),
    ];
  },
});
