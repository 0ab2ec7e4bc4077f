// The dashboard. This file shows the page that the address names, and keeps it current.
//
//   core/   the DOM, the API, addresses and formats
//   parts/  what several pages show
//   graph/  the drawing of a DAG
//   pages/  one file a page
//
// A page is a function of a visit: {id, signal, redraw}. It returns load(get, query), which asks the API, and
// draw(data, pool), which describes what was loaded.

import { Failure, get, orFailure } from './core/api.js';
import { setClock } from './core/clock.js';
import { patch } from './core/dom.js';
import { listen, paced } from './core/live.js';
import { here } from './core/route.js';
import { enterHistory } from './core/scroll.js';
import { forgetToken, takeTokenFromAddress, token } from './core/token.js';
import { batchPage } from './pages/batch.js';
import { batchesPage } from './pages/batches.js';
import { dagPage } from './pages/dag.js';
import { jobPage } from './pages/job.js';
import { machinesPage } from './pages/machines.js';
import { overviewPage } from './pages/overview.js';
import { sharesPage } from './pages/shares.js';
import { signInPage } from './pages/signin.js';
import { troublePage, unknownPage } from './pages/trouble.js';
import { dismissNotice } from './parts/actions.js';
import { drawFrame } from './parts/frame.js';
import { applyTheme } from './parts/theme.js';

const lists = new Map(Object.entries({ '': overviewPage, batches: batchesPage, machines: machinesPage, shares: sharesPage }));
const details = new Map(Object.entries({ batches: batchPage, jobs: jobPage, dags: dagPage }));
const main = document.getElementById('page');

let visit; // the page of the address: {path, page, leaving, asking, data, failure, arrive}
let pool; // the latest answer about the pool
let link; // what the stream of changes last said
let listening; // ends that stream, and the ticking
let refused = false; // whether the last token was

function pageOf({ section, id }) {
  if (!id) return lists.get(section) ?? unknownPage;
  return /^\d+(\.\d+)?$/.test(id) && details.get(section) || unknownPage;
}

// navigate leaves what is on the screen until the new page has its data, so that nothing flickers.
function navigate() {
  if (takeTokenFromAddress()) return restart();
  const route = here(), position = enterHistory(), first = !visit;
  visit?.asking.abort();
  if (visit?.path !== route.path) {
    visit?.leaving.abort();
    dismissNotice();
    const leaving = new AbortController();
    visit = { path: route.path, leaving, page: pageOf(route)({ id: route.id, signal: leaving.signal, redraw }) };
    visit.arrive = () => {
      if (!first) main.focus({ preventScroll: true });
      scrollTo(0, position ?? 0);
    };
  }
  visit.asking = new AbortController();
  visit.refresh = paced(load);
  visit.refresh();
  draw();
}

async function load() {
  if (!token() || document.hidden) return;
  const asked = visit, { signal } = visit.asking, ask = (path, query) => get(path, query, signal);
  try {
    const [about, data] = await Promise.all([orFailure(ask('pool')), asked.page.load(ask, here().query)]);
    if (signal.aborted) return;
    if (about.failure) throw about.failure;
    setClock(about.asked_at);
    pool = about;
    Object.assign(asked, { data, failure: null, loaded: location.hash });
  } catch (failure) {
    if (signal.aborted) return;
    if (failure.kind === 'no_token') return signOut(true);
    if (!(failure instanceof Failure)) throw failure;
    asked.failure = failure;
  }
  draw();
}

// Through an outage, a page keeps what it last knew.
const isStale = ({ failure, loaded }) => loaded === location.hash && ['unavailable', 'unreachable', 'busy'].includes(failure.kind);

function content() {
  if (!token()) return signInPage(refused, restart);
  if (visit.failure && !isStale(visit)) return troublePage(visit.failure);
  return visit.data && visit.page.draw(visit.data, pool);
}

function draw() {
  drawFrame(token() && { pool, link, stale: visit.data && visit.failure && isStale(visit), signOut: () => signOut(false) });
  const described = content();
  if (!described) return;
  patch(main, described);
  document.title = `${main.querySelector('h1').firstChild.textContent} · Kuntur`;
  visit.arrive?.();
  visit.arrive = null;
}

// A page's listeners may fire in the middle of a patch, as when an element with the focus is removed.
const redraw = () => queueMicrotask(draw);

// connect follows the pool while there is a token and someone who can see the tab.
function connect() {
  listening?.abort();
  if (!token() || document.hidden) return;
  listening = new AbortController();
  const ticking = setInterval(() => link?.up && draw(), 1000); // ages move on by the clock alone
  listening.signal.addEventListener('abort', () => clearInterval(ticking));
  listen(listening.signal, news => {
    if (news.failure?.kind === 'no_token') return signOut(true);
    link = news;
    if (!news.failure) visit.refresh();
    draw();
  });
}

function restart() {
  visit.leaving.abort();
  visit.path = link = pool = undefined;
  connect();
  navigate();
}

function signOut(becauseRefused) {
  refused = becauseRefused;
  forgetToken();
  restart();
}

applyTheme();
takeTokenFromAddress();
navigate();
connect();
addEventListener('hashchange', navigate);
addEventListener('resize', draw);
addEventListener('visibilitychange', connect);
addEventListener('storage', event => { // another tab has signed in or out, or chosen a scheme
  applyTheme();
  if (event.key !== 'kuntur.theme') restart();
});
