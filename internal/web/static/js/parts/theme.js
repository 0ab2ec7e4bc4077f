// The choice between light, dark and the system's.

import { h } from '../core/dom.js';
import { keep, recall } from '../core/stored.js';

export function applyTheme() {
  document.documentElement.dataset.theme = recall('theme') ?? 'system';
}

export function themeSwitch() {
  const onchange = event => {
    keep('theme', event.target.value);
    applyTheme();
  };
  const choices = Object.entries({ system: 'Auto', light: 'Light', dark: 'Dark' });
  return h('select', { 'aria-label': 'Colour scheme', onchange },
    choices.map(([value, label]) => h('option', { value, selected: value === recall('theme') }, label)));
}
