// What shows in place of a page that cannot be had.

import { Failure } from '../core/api.js';
import { h } from '../core/dom.js';
import { explained } from '../parts/prose.js';

const titles = { not_found: 'Not found', denied: 'Not allowed', unavailable: 'The pool does not answer', unreachable: 'No connection' };

export function troublePage(failure) {
  const passing = ['unavailable', 'unreachable'].includes(failure.kind);
  return h('section.card.narrow', { key: 'trouble' }, h('div.body',
    h('h1', titles[failure.kind] ?? 'This page cannot be shown'),
    h('p', explained(failure)),
    passing ? h('p.faint', 'This page goes on by itself when it is back.') : h('p', h('a', { href: '#/' }, 'Go to the overview'))));
}

export const unknownPage = () => ({
  load: () => Promise.reject(new Failure({ kind: 'not_found', message: 'the dashboard has no page at this address' })),
});
