// Holding, releasing and removing, and what the pool said to it.

import { orFailure, post } from '../core/api.js';
import { h, patch } from '../core/dom.js';
import { count, plural } from '../core/format.js';
import { button } from './blocks.js';
import { explained } from './prose.js';
import { glyph } from './states.js';

const past = { hold: 'Held', release: 'Released', remove: 'Removed' };

// actions offers what makes sense for a selection, which is {ids} or {batch}. Whether it is allowed is for the pool to say.
export function actions({ selection, name, active, held, loss }) {
  const remove = async () => await confirmed(`Remove ${name}?`, `${loss} This cannot be undone.`) && act('remove', selection);
  return h('div.row', { role: 'group', 'aria-label': 'Actions' },
    button('Hold', active && (() => act('hold', selection))),
    button('Release', held && (() => act('release', selection))),
    button('Remove', (active || held) && remove, { class: 'danger' }));
}

async function act(action, selection) {
  const { failure, changed, denied } = await orFailure(post('actions', { action, ...selection }));
  if (failure) notify('failed', [`Could not ${action}. `, explained(failure)]);
  else if (denied) notify('failed', `${past[action]} ${plural(changed, 'job')}. You may not ${action} the other ${count(denied)}.`);
  else notify('done', changed ? `${past[action]} ${plural(changed, 'job')}.` : `There was nothing to ${action}.`);
}

const notice = document.getElementById('notice');
let fading;

export const dismissNotice = () => patch(notice);

// A refusal stays until it is dismissed, or the page is left.
function notify(tone, text) {
  patch(notice, h('div.card.toast', { class: tone }, glyph(tone), h('span', text), button('Dismiss', dismissNotice)));
  clearTimeout(fading);
  if (tone === 'done') fading = setTimeout(dismissNotice, 6000);
}

function confirmed(question, consequence) {
  const dialog = document.getElementById('question');
  patch(dialog, h('div.body',
    h('h2', { id: 'question-title' }, question), h('p.faint', consequence),
    h('div.row', button('Cancel', () => dialog.close(), { autofocus: true }), button('Remove', () => dialog.close('yes'), { class: 'primary failed' }))));
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise(resolve => { dialog.onclose = () => resolve(dialog.returnValue === 'yes'); });
}
