// The answer of `kuntur why`.

import { h } from '../core/dom.js';
import { sentence } from '../core/format.js';
import { command } from './blocks.js';
import { explained, prose } from './prose.js';
import { toneOf } from './states.js';

export const whyCard = (stateName, why, ...more) =>
  h('section.card.answer', { key: 'why', class: toneOf(stateName), 'aria-label': 'Why' },
    h('div.body', why.failure ? h('p.faint', explained(why.failure)) : why.groups.map(cause), more));

const cause = ({ summary, evidence, remedy, commands }) => [
  h('p.lead', prose(summary)),
  evidence.length > 0 && h('ul.evidence', evidence.map(line => h('li', { class: line.startsWith(' ') && 'indented' }, prose(line.trim())))),
  remedy && h('p', prose(commands.length ? `${remedy}:` : sentence(remedy))),
  commands.length > 0 && command(commands.join('\n'))];
