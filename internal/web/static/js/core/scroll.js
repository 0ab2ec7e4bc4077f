// The back button returns to where a page was scrolled. The browser would try that before the page has its data.

const positions = new Map(); // by entry of the history
let entry;

history.scrollRestoration = 'manual';

// enterHistory is called when the address has changed. It returns where this entry was left, if it has been shown before.
export function enterHistory() {
  positions.set(entry, scrollY);
  if (!history.state) history.replaceState(Math.random(), '');
  entry = history.state;
  return positions.get(entry);
}
