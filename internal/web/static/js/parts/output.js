// The end of a job's output, which grows as the job writes.

import { events } from '../core/api.js';
import { h } from '../core/dom.js';
import { card, tabs } from './blocks.js';
import { explained } from './prose.js';

const KEPT = 200_000; // characters

export function output({ id, signal, redraw }) {
  let followed, reading; // what is being read, and what ends that
  let text = '', note = '', cut = false, atEnd = true;

  function stop() {
    reading?.abort();
    followed = null;
  }
  signal.addEventListener('abort', stop);
  addEventListener('visibilitychange', stop, { signal }); // a tab that shows again loads again

  // follow starts afresh for another stream, or when the job has moved on.
  async function follow(job, stream = 'stdout') {
    const wanted = `${stream} ${job.state} ${job.started_at}`;
    if (wanted === followed || document.hidden) return;
    stop();
    [followed, reading] = [wanted, new AbortController()];
    const mine = reading.signal;
    let first = true;
    try {
      for await (const more of events(`jobs/${id}/output`, { stream, follow: true }, mine)) {
        const all = (first ? '' : text) + more.text;
        cut = (!first && cut) || more.skipped_bytes > 0 || all.length > KEPT;
        [text, note, first] = [all.length > KEPT ? all.slice(-KEPT / 2) : all, more.note ?? '', false];
        redraw();
      }
    } catch (failure) {
      if (mine.aborted) return;
      note = failure.message;
      if (['unreachable', 'unavailable'].includes(failure.kind)) followed = null;
      else if (first) text = '';
      redraw();
    }
  }

  const onscroll = ({ target }) => { atEnd = target.scrollTop + target.clientHeight >= target.scrollHeight - 4; };
  const onpatch = pane => { if (atEnd && getSelection().isCollapsed) pane.scrollTop = pane.scrollHeight; };

  const draw = () => card('Output', tabs('Stream', 'stream', [['', 'stdout'], ['stderr', 'stderr']]), h('div.body',
    text && h('pre.output', { tabindex: 0, role: 'group', 'aria-label': 'Text of the output', onscroll, onpatch }, text),
    (note || !text) && h('p.faint', { key: 'note' }, explained({ message: note || 'Nothing has been written' })),
    cut && h('p.faint', 'This is the end of it. ', h('code', `kuntur logs ${id}`), ' prints it all.')));

  return { follow, draw };
}
