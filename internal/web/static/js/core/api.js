// Calls to the JSON API. Streams are read with fetch, because an EventSource cannot carry the token.

import { withQuery } from './route.js';
import { token } from './token.js';

// The server writes to a stream every 15 seconds. A tunnel that has died may never say so.
const SILENCE = 40_000;

// A Failure is the server's refusal, or of kind 'unreachable', its silence.
export class Failure extends Error {
  constructor({ kind, message, remedy }) {
    super(message);
    Object.assign(this, { kind, remedy });
  }
}

const unreachable = () => new Failure({ kind: 'unreachable', message: 'kuntur web does not answer', remedy: 'check that it still runs' });

// reaching turns a broken connection into a Failure.
const reaching = promise => promise.catch(error => { throw error.name === 'AbortError' ? error : unreachable(); });

async function call(path, query, options) {
  const headers = { Authorization: `Bearer ${token()}`, ...options.headers };
  const response = await reaching(fetch(withQuery(`api/v1/${path}`, query), { ...options, headers }));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({})); // a proxy's answer is not JSON
  throw error ? new Failure(error) : unreachable();
}

export const get = async (path, query, signal) => reaching((await call(path, query, { signal })).json());

export async function post(path, body) {
  const response = await call(path, {}, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });
  return reaching(response.json());
}

// events yields the data of each server-sent event. A stream that just stops is a Failure.
export async function* events(path, query, signal) {
  const reader = (await call(path, query, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const silence = setTimeout(() => reader.cancel(), SILENCE);
    const { done, value } = await reaching(reader.read()).finally(() => clearTimeout(silence));
    if (done) throw unreachable();
    const blocks = (rest + value).split('\n\n');
    rest = blocks.pop();
    for (const block of blocks) {
      const field = name => block.split('\n').find(line => line.startsWith(`${name}:`))?.slice(name.length + 1).trim();
      if (field('event') === 'end') return;
      if (field('event') === 'error') throw new Failure(JSON.parse(field('data')).error);
      if (field('data')) yield JSON.parse(field('data'));
    }
  }
}

// orFailure is for a part that a page can do without: it gives {failure} in place of the answer.
export const orFailure = promise => promise.catch(error => {
  if (error instanceof Failure) return { failure: error };
  throw error;
});
