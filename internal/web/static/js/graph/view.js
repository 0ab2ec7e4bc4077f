// Draws a graph. Every vertex is a link: a group's opens it, and a node's explains it.

import { h } from '../core/dom.js';
import { count, plural } from '../core/format.js';
import { varied } from '../core/route.js';
import { segments } from '../parts/bars.js';
import { button } from '../parts/blocks.js';
import { glyph, inWords, toneOf, wordOf } from '../parts/states.js';
import { camera } from './camera.js';
import { layOut } from './layout.js';

export function graphView() {
  let eye = camera(), shownGroup, shownNode;

  const controls = () => h('div.row', { role: 'group', 'aria-label': 'Zoom' },
    button('−', () => eye.zoom(0.8), { 'aria-label': 'Zoom out' }), button('+', () => eye.zoom(1.25), { 'aria-label': 'Zoom in' }), button('Fit', () => eye.whole()));

  function draw(graph, group, chosen) {
    const moved = group !== shownGroup, picked = moved || chosen?.name !== shownNode;
    if (moved) eye = camera();
    [shownGroup, shownNode] = [group, chosen?.name];
    const { boxes, links, bounds } = layOut(graph, innerWidth - 100);
    const onpatch = frame => {
      eye.attach(frame, bounds);
      if (picked && chosen) eye.reveal(boxes[graph.vertices.indexOf(chosen)]);
      if (moved && document.activeElement === document.body) frame.focus({ preventScroll: true }); // the link that was followed is gone
    };
    const height = Math.max(200, Math.min(bounds.height + 72, innerHeight - 340));
    return [
      h('svg.graph', { role: 'group', tabindex: 0, height, 'aria-label': `Graph of ${graph.name}`, 'aria-describedby': 'steering', onpatch, ...eye.listeners },
        h('g', h('path.link', { d: links }), graph.vertices.map((vertex, i) => item(vertex, boxes[i], vertex === chosen, eye)))),
      h('p.steering', { id: 'steering' }, 'Open a group, or pick a node, by click or with Tab and Enter. Drag or use the arrow keys to pan. Zoom with + and −, or Ctrl and the wheel.'),
    ];
  }

  return { controls, draw };
}

function item(vertex, box, chosen, eye) {
  const { name, state, group, nodes, counts } = vertex, { x, y, width, height } = box;
  const label = group ? `${name}, a group of ${plural(nodes, 'node')}: ${inWords(counts)}` : `${name}: ${wordOf(state)}`;
  const onkeyup = event => event.key === 'Tab' && eye.reveal(box);
  const href = varied(group ? { group, node: null } : { node: name });
  return h('a.item', { key: `${group} ${name}`, class: toneOf(state), href, 'aria-label': label, 'aria-current': chosen && 'true', transform: `translate(${x} ${y})`, onkeyup },
    h('title', label),
    group && h('rect.behind', { x: 4, y: 4, width, height, rx: 6 }),
    h('rect.box', { width, height, rx: 6 }),
    h('rect.ring', { x: -3, y: -3, width: width + 6, height: height + 6, rx: 9 }),
    glyph(state, { x: 9, y: 9 }),
    h('text', { x: 29, y: 20.5 }, shortened(name)),
    group && [
      h('text.faint', { x: 11, y: 39 }, summary(vertex)),
      h('svg', { key: 'bar', x: 11, y: 46, width: width - 22, height: 5 }, h('rect.track', { width: '100%', height: '100%' }), segments(counts, nodes))]);
}

const summary = ({ state, nodes, counts }) =>
  `${counts[state] === nodes ? '' : `${count(counts[state])} of `}${count(nodes)} ${wordOf(state).toLowerCase()}`;

// A range such as "call_100 … call_199" says its stem once. Names that are alike differ at their ends, so a long one loses its middle.
function shortened(name) {
  const letters = [...name.replace(/^(\D+)(\d\S*) … \1(\d\S*)$/, '$1$2–$3')];
  return (letters.length <= 20 ? letters : [...letters.slice(0, 7), '…', ...letters.slice(-12)]).join('');
}
