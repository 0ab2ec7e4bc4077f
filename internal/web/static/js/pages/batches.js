// All batches, a page at a time.

import { h } from '../core/dom.js';
import { plural } from '../core/format.js';
import { here } from '../core/route.js';
import { batchTable, noJobs } from '../parts/batches.js';
import { empty, heading, search, tabs } from '../parts/blocks.js';
import { PAGE, pager } from '../parts/table.js';

export const batchesPage = () => ({
  load: (get, { owner, finished, page }) => get('batches', { owner, finished, after: page, limit: PAGE }),

  draw({ batches, total, next }, pool) {
    const { owner, finished } = here().query;
    return [
      heading({ title: 'Batches', about: [plural(total, 'batch', 'batches'), 'the latest first'] }),
      h('section.card', { key: 'batches' },
        h('header',
          h('div.row', tabs('Whose', 'owner', [['', 'Everyone’s'], [pool.user, 'Mine']]), tabs('Which', 'finished', [['', 'All'], ['false', 'In the queue'], ['true', 'Finished']])),
          search('Owner', 'owner')),
        batches.length ? batchTable(batches)
          : owner || finished ? empty('No batch matches', 'Only the batches that finished last are listed. The others’ jobs stay in the history.', 'kuntur history')
            : noJobs(),
        pager(batches.length, next, total)),
    ];
  },
});
