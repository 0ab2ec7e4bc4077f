// The pool's own sentences.

import { h } from '../core/dom.js';
import { sentence } from '../core/format.js';

// prose sets what is between backquotes as code.
export const prose = text => text.split(/`([^`\n]+)`/).map((part, i) => i % 2 ? h('code', part) : part);

export const explained = ({ message, remedy }) => prose([message, remedy].filter(Boolean).map(sentence).join(' '));
