// What shows without a token.

import { h } from '../core/dom.js';
import { keepToken } from '../core/token.js';
import { command } from '../parts/blocks.js';

export function signInPage(refused, signedIn) {
  const onsubmit = event => {
    event.preventDefault();
    keepToken(event.target.elements.token.value);
    signedIn();
  };
  return h('section.card.narrow', { key: 'sign in' }, h('div.body',
    h('h1', 'Sign in'),
    refused && h('p.toned.failed', { key: 'refused', role: 'alert' }, 'That token was not accepted. A server that has been started again has a new one.'),
    h('p', 'The dashboard acts with your rights, so it needs a token. Open the whole address that this command prints:'),
    command('kuntur web'),
    h('p.faint', 'Or paste a token here: the one in the server’s ', h('code', '--token-file'), ', or your own from ', h('code', 'condor_token_create'), '.'),
    h('form.row', { onsubmit },
      h('label', { for: 'token' }, 'Token'),
      h('input.grow', { id: 'token', type: 'password', autocomplete: 'off', required: true }),
      h('button.primary', 'Sign in'))));
}
