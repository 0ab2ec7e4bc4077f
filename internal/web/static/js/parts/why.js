// The answer of `kuntur why`.

import { h } from '../core/dom.js';
import { explained } from './actions.js';
import { command } from './blocks.js';
import { toneOf } from './states.js';

export const whyCard = (stateName, why, ...more) =>
  h('section.card.answer', { key: 'why', class: toneOf(stateName), 'aria-label': 'Why' },
    h('div.body', why.failure ? h('p.faint', explained(why.failure)) : why.groups.map(cause), more));

const cause = ({ summary, evidence, remedy, commands }) => [
  h('p.lead', prose(summary)),
  evidence.length > 0 && h('p.evidence', prose(evidence.join('\n'))),
  remedy && h('p', prose(remedy)),
  commands.length > 0 && command(commands.join('\n'))];

// prose sets what is between backquotes as code.
export const prose = text => text.split(/`([^`\n]+)`/).map((part, i) => i % 2 ? h('code', part) : part);
