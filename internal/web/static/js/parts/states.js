// How states look. Each has a word and a shape as well as a colour.

import { h } from '../core/dom.js';
import { count } from '../core/format.js';

const ring = 'M7 2.5a4.5 4.5 0 1 0 .01 0';
const shapes = {
  running: 'M4 2.8v8.4L11 7z',
  idle: ring,
  waiting: 'M2.5 7h.1M7 7h.1M11.5 7h.1',
  held: 'M4.8 3v8M9.2 3v8',
  done: 'M2.8 7.5l2.9 2.9 5.5-6.6',
  failed: 'M3.5 3.5l7 7M10.5 3.5l-7 7',
  removed: `${ring}M4 10l6-6`,
  live: 'M7 4.5a2.5 2.5 0 1 0 .01 0M7 6a1 1 0 1 0 .01 0',
};

// Each state of a job, a node or a machine, with its word and its tone.
const states = {
  running: ['Running', 'running'], idle: ['Idle', 'idle'], held: ['Held', 'held'], done: ['Done', 'done'], failed: ['Failed', 'failed'],
  removed: ['Removed', 'removed'], suspended: ['Suspended', 'held'], transferring_output: ['Sending output', 'running'],
  waiting: ['Waiting', 'waiting'], futile: ['Cannot run', 'removed'],
  busy: ['Busy', 'running'], draining: ['Draining', 'held'], owner: ['With its owner', 'removed'], asleep: ['Asleep', 'waiting'],
  live: ['Live', 'done'],
};

export const wordOf = name => states[name]?.[0] ?? name;
export const toneOf = name => states[name]?.[1] ?? 'idle';

export const glyph = (name, place) => h('svg.glyph', { class: toneOf(name), width: 14, height: 14, 'aria-hidden': 'true', ...place },
  h('path', { d: shapes[name] ?? shapes[toneOf(name)] }));

export const state = (name, label = wordOf(name)) => h('span.state', { class: toneOf(name) }, glyph(name), label);

export function jobState(job) {
  if (job.state !== 'completed') return job.state;
  return job.exit_code || job.exit_signal ? 'failed' : 'done';
}

// FAILED is the constraint for the jobs that jobState calls failed.
export const FAILED = 'JobStatus == 4 && (ExitBySignal =?= true || ExitCode =!= 0)';

export const ending = job => job.exit_signal ? `Killed by signal ${job.exit_signal}` : `Exit code ${job.exit_code}`;

export function batchState(batch) {
  const order = batch.finished_at ? ['failed', 'removed'] : ['running', 'idle', 'held'];
  return order.find(name => batch[name]) ?? (batch.finished_at ? 'done' : 'idle');
}

// ORDER is that of a bar of progress.
export const ORDER = ['done', 'failed', 'removed', 'futile', 'running', 'held', 'idle', 'waiting'];

export const present = counts => ORDER.filter(name => counts[name]);

export const inWords = counts => present(counts).map(name => `${count(counts[name])} ${wordOf(name).toLowerCase()}`).join(', ');
