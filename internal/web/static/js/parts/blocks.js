// The pieces that pages are made of.

import { h } from '../core/dom.js';
import { here, varied } from '../core/route.js';

// heading opens a page. The trail is a list of [label, address].
export const heading = ({ title, badge, about, trail, actions }) => h('div.heading', { key: 'heading' },
  h('div',
    trail && h('nav.trail', { 'aria-label': 'Breadcrumb' }, trail.map(([label, href]) => h('a', { href }, label))),
    h('h1', title, badge), about && h('p', about.filter(Boolean).join(' · '))),
  actions);

export const card = (title, aside, ...content) =>
  h('section.card', { key: title, 'aria-label': title }, h('header', h('h2', title), aside), content);

// figures is a strip of headline numbers, each [label, value, note].
export const figures = (...items) => h('dl.card.figures', items.filter(Boolean).map(([label, value, note]) =>
  h('div', h('dt', label), h('dd.value', value), note && h('dd.faint', note))));

export const facts = (...items) => h('dl.facts', items.filter(item => item?.[1]).map(([label, value]) =>
  [h('dt', { key: label }, label), h('dd', { key: label }, value)]));

export const command = text => h('pre.command', text);

export const empty = (title, advice, example) =>
  h('div.empty', { key: 'empty' }, h('strong', title), advice && h('p', advice), example && command(example));

// tabs choose the value of one parameter of the address, from a list of [value, label].
export const tabs = (label, parameter, choices) => h('nav.tabs', { 'aria-label': label }, choices.map(([value, text]) =>
  h('a', { key: value, href: varied({ [parameter]: value, page: null }), 'aria-current': (here().query[parameter] ?? '') === value && 'true' }, text)));

// search sets a parameter of the address when Enter is pressed.
export function search(label, parameter, placeholder = label) {
  const onsubmit = event => {
    event.preventDefault();
    location.hash = varied({ [parameter]: event.target.elements[0].value.trim(), page: null });
  };
  return h('form', { role: 'search', onsubmit },
    h('input', { type: 'search', 'aria-label': label, placeholder, spellcheck: 'false', value: here().query[parameter] ?? '' }));
}

// button stays in the order of tabbing while it has nothing to do, so that an update never takes the focus away.
export const button = (label, onclick, attributes = {}) =>
  h('button', { type: 'button', key: label, 'aria-disabled': !onclick && 'true', onclick: onclick || null, ...attributes }, label);
