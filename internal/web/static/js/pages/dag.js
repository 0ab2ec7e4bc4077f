// A DAG as a graph. The server folds a big one into groups, and the address says which group is open.

import { orFailure } from '../core/api.js';
import { h } from '../core/dom.js';
import { count, moment, plural } from '../core/format.js';
import { to, varied } from '../core/route.js';
import { graphView } from '../graph/view.js';
import { actions } from '../parts/actions.js';
import { button, heading } from '../parts/blocks.js';
import { jobState, state } from '../parts/states.js';
import { tallies } from '../parts/tallies.js';
import { whyCard } from '../parts/why.js';

const BOXES = 40; // as many as can be read at once

export function dagPage({ id }) {
  const view = graphView();
  const groups = new Map(); // those that have been seen: {name, within}
  const visited = { failed: -1, held: -1 };
  let ask;

  async function graphOf(get, group) {
    const graph = await get(`jobs/${id}/dag`, { group, limit: BOXES });
    for (const vertex of graph.vertices) if (vertex.group && vertex.group !== group) groups.set(vertex.group, { name: vertex.name, within: group });
    return graph;
  }

  async function load(get, { group, node }) {
    ask = get;
    const [detail, whole, part] = await Promise.all([get(`jobs/${id}`), graphOf(get), group && graphOf(get, group)]);
    const graph = part || whole, chosen = graph.vertices.find(vertex => !vertex.group && vertex.name === node);
    const { failed, held, running } = whole.counts, troubled = chosen || failed || held || (!running && jobState(detail.job) !== 'done');
    const [why, batch] = await Promise.all([
      troubled && orFailure(get(`jobs/${id}/why`, { node: chosen?.name })),
      detail.batch && !detail.job.dag && orFailure(get(`batches/${detail.batch}`))]);
    return { ...detail, whole, graph, group, chosen, why, batch: batch?.id && batch };
  }

  // goToNext opens groups, by their counts, down to the next node in a state.
  async function goToNext(name, total) {
    let skip = visited[name] = (visited[name] + 1) % total;
    for (let group; ;) {
      const { vertices = [] } = await orFailure(graphOf(ask, group));
      while (vertices.length && skip >= vertices[0].counts[name]) skip -= vertices.shift().counts[name];
      const [vertex] = vertices;
      if (!vertex) return;
      if (!vertex.group) return location.assign(varied({ group, node: vertex.name }));
      group = vertex.group;
    }
  }

  // trailTo links to the groups around one. After a reload only the whole graph is known.
  function trailTo(group) {
    const within = groups.get(group)?.within;
    const link = h('a', { href: varied({ group: within, node: null }) }, within ? groups.get(within)?.name ?? 'Group' : 'All nodes');
    return [within && trailTo(within), link];
  }

  function draw({ job, in_queue: queued, batch, whole, graph, group, chosen, why }) {
    const { counts } = whole, name = batch?.name ?? whole.name;
    const next = trouble => counts[trouble] > 0 && button(`Next ${trouble} node`, () => goToNext(trouble, counts[trouble]), { class: `toned ${trouble}` });
    return [
      heading({
        trail: [['Batches', to('batches')], ...job.dag ? [['Outer DAG', to(`dags/${job.dag}`)]] : []],
        title: name, badge: state(jobState(job)),
        about: [`DAG ${job.id}`, plural(whole.nodes, 'node'), job.owner, `submitted ${moment(job.submitted_at)}`],
        actions: h('div.row',
          batch && h('a.button', { key: 'jobs', href: to(`batches/${batch.id}`) }, 'Its jobs'),
          h('a.button', { href: to(`jobs/${id}`) }, 'DAGMan’s job'),
          actions({
            selection: batch ? { batch: batch.id } : { ids: [job.id] }, name, active: queued && ['idle', 'running'].includes(job.state),
            held: job.state === 'held' || (batch && counts.held > 0), loss: 'The DAG will be stopped, with the jobs of its nodes.',
          })),
      }),
      tallies(counts, whole.nodes, batch),
      h('section.card', { key: 'graph', 'aria-label': 'Graph' },
        h('header',
          h('nav.trail', { 'aria-label': 'Open groups' }, group && trailTo(group), h('h2', group ? graph.name : 'All nodes'), h('span.faint', count(graph.nodes))),
          h('div.row', next('failed'), next('held'), view.controls())),
        view.draw(graph, group, chosen)),
      why && whyCard(chosen?.state ?? ['failed', 'held'].find(trouble => counts[trouble]), why, chosen?.job && h('div.row',
        h('a.button', { href: to(`jobs/${chosen.job}`) }, `Open job ${chosen.job}`),
        chosen.sub_dag && h('a.button', { href: to(`dags/${chosen.job}`) }, 'Open its DAG'))),
    ];
  }

  return { load, draw };
}
