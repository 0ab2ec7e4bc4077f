// Tables, and the links between their pages.

import { h } from '../core/dom.js';
import { count } from '../core/format.js';
import { here, varied } from '../core/route.js';

// PAGE is the most rows that a list asks for, however long it is.
export const PAGE = 50;

// table takes columns of [heading, cell, class]. The first column names the row.
export function table(label, rows, keyOf, ...wanted) {
  const columns = wanted.filter(Boolean);
  return h('div.scroller', { key: label }, h('table', { 'aria-label': label },
    h('thead', h('tr', columns.map(([heading, , kind]) => h('th', { key: heading, scope: 'col', class: kind }, heading)))),
    h('tbody', rows.map(row => h('tr', { key: keyOf(row) }, columns.map(([heading, cell, kind], i) => {
      const content = cell(row), title = /rest|clipped/.test(kind) && typeof content === 'string' && content;
      return h(i ? 'td' : 'th', { key: heading, scope: !i && 'row', class: kind, title }, content);
    }))))));
}

// The API's cursors only lead on, so the way back is remembered. From a bookmark, it leads to the first page.
const before = new Map();

export function pager(shown, next, total) {
  const { page } = here().query;
  if (!page && !next) return null;
  if (next) before.set(varied({ page: next }), page);
  const link = (label, possible, cursor) =>
    h('a.button', { href: varied({ page: possible ? cursor : page }), 'aria-disabled': !possible && 'true' }, label);
  return h('nav.pager', { 'aria-label': 'Pages' },
    h('span.grow', total ? `${count(shown)} of ${count(total)}` : `${count(shown)} on this page`),
    link('First', page), link('Previous', page, before.get(varied({}))), link('Next', next, next));
}
