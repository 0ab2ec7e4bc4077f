// What surrounds every page: the navigation, who is signed in, and whether the page is live.

import { h, patch } from '../core/dom.js';
import { here } from '../core/route.js';
import { button } from './blocks.js';
import { explained } from './prose.js';
import { state } from './states.js';
import { themeSwitch } from './theme.js';

const sections = [['Overview', ''], ['Batches', 'batches', 'jobs', 'dags'], ['Machines', 'machines'], ['Shares', 'shares']];

// drawFrame takes {pool, link, stale, signOut}, or nothing while there is no token.
export function drawFrame(session) {
  patch(document.getElementById('top'),
    button('Skip to content', () => document.getElementById('page').focus(), { class: 'skip' }),
    h('a.brand', { href: '#/' }, h('img', { src: 'icon.svg', alt: '', width: 24, height: 24 }), 'Kuntur'),
    session && h('nav', { 'aria-label': 'Sections' }, sections.map(([label, ...paths]) =>
      h('a', { href: `#/${paths[0]}`, 'aria-current': paths.includes(here().section) && 'page' }, label))),
    h('div.session',
      session && liveness(session.link),
      session?.pool && h('span.faint.optional', { key: 'user' }, session.pool.user),
      themeSwitch(),
      session && button('Sign out', session.signOut)));
  patch(document.getElementById('outage'), session && outage(session));
}

function liveness(link) {
  if (!link) return state('waiting', 'Connecting');
  return link.up ? state('live') : state('failed', link.failure ? 'Offline' : 'No pool');
}

function outage({ link, stale }) {
  if (link?.failure) return h('p', h('strong', 'The connection to kuntur web is lost. '), 'This page shows what it last knew, and keeps trying.');
  if (!link || link.up || !stale) return null;
  return h('p', h('strong', 'The pool does not answer. '), explained(link), ' This page goes on when it is back.');
}
