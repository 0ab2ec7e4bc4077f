// Addresses. All that a page shows follows from the fragment, such as #/batches/12?state=held, so any view can be bookmarked.

export function here() {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash);
  const [section, id] = path.split('/');
  return { path, section, id, query: Object.fromEntries(new URLSearchParams(query)) };
}

// withQuery appends those parameters that have a value.
export function withQuery(path, query = {}) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return text ? `${path}?${text}` : path;
}

export const to = (path, query) => withQuery(`#/${path}`, query);

// varied is this page's address with some parameters changed.
export const varied = changes => to(here().path, { ...here().query, ...changes });
