// The token that every request carries.

import { keep, recall } from './stored.js';

export const token = () => recall('token');
export const forgetToken = () => keep('token', null);

// keepToken takes a token, or a whole address with one in it.
export const keepToken = text => keep('token', (tokenIn(text) ?? text).replace(/[^!-~]/g, ''));

const tokenIn = address => /#token=([^&\s]*)/.exec(address)?.[1];

// takeTokenFromAddress reports whether there was one. It leaves no trace in the address bar or behind the back button.
export function takeTokenFromAddress() {
  if (tokenIn(location.hash) === undefined) return false;
  keepToken(location.hash);
  history.replaceState(null, '', '#/');
  return true;
}
