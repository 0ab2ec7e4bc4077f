// Keeps a page up to date without polling: the server says when something has changed, and the page then asks again.

import { events } from './api.js';

const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

// listen reports each change as {up, message}, and each loss of the connection as {failure}, until the signal aborts.
export async function listen(signal, report) {
  for (let delay = 250; !signal.aborted; delay = Math.min(2 * delay, 5000)) {
    try {
      for await (const change of events('changes', {}, signal)) {
        delay = 250;
        report(change);
      }
    } catch (failure) {
      if (!signal.aborted) report({ failure });
    }
    await pause(delay);
  }
}

// paced returns a function that asks for a task to be run. Requests during a run become one more run, after a rest
// that is longer than the run was, so that a slow question about a huge queue cannot keep the schedd busy.
export function paced(task) {
  let wanted = false, busy = false;
  return async () => {
    wanted = true;
    if (busy) return;
    for (busy = true; wanted;) {
      wanted = false;
      const began = performance.now();
      await task().catch(reportError);
      await pause(Math.min(2 * (performance.now() - began), 15_000));
    }
    busy = false;
  };
}
