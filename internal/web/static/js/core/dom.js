// Pages describe what they want with h(), and patch() changes only what differs. That is what keeps focus, scroll and
// selection through an update. Strings only ever become text nodes.

const SVG = 'http://www.w3.org/2000/svg';
const described = new WeakMap(); // the attributes that each element was last given

// h describes an element. A tag may carry classes, as in 'td.number'. Among the attributes, `key` tells siblings apart,
// `onclick` and its like are listeners, and `onpatch` is called with the element after each patch.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const attributes = children[0]?.constructor === Object ? { ...children.shift() } : {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(' ') || null;
  return new Description(tag, attributes, children);
}

class Description {
  constructor(tag, attributes, children) {
    Object.assign(this, { tag, attributes, children });
  }
}

export function patch(parent, ...children) {
  const wanted = children.flat(Infinity).filter(child => child || child === 0);
  const spare = Map.groupBy(parent.childNodes, node => identity(node.localName, described.get(node)));
  const nodes = wanted.map(child => spare.get(identity(child.tag, child.attributes))?.shift() ?? create(parent, child));
  for (const unused of spare.values()) unused.forEach(node => node.remove());
  arrange(parent, nodes);
  nodes.forEach((node, i) => update(node, wanted[i]));
}

const identity = (tag, attributes) => `${tag} ${attributes?.key}`;

function create(parent, child) {
  if (!(child instanceof Description)) return document.createTextNode('');
  const drawn = child.tag === 'svg' || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

// Moving a node would take the focus from it, so its siblings move around it instead.
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, child) {
  if (node.nodeType === Node.TEXT_NODE) return rewrite(node, String(child));
  const before = described.get(node) ?? {};
  described.set(node, child.attributes);
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    const value = child.attributes[name];
    if (value === before[name] || name === 'key' || name === 'onpatch') continue;
    if (name.startsWith('on')) node[name] = value ?? null;
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value);
    if (name === 'value' && node !== document.activeElement) node.value = value ?? '';
  }
  patch(node, child.children);
  child.attributes.onpatch?.(node);
}

// Only the part of a text that differs is replaced, which leaves a selection in the rest alone.
function rewrite(node, text) {
  const old = node.data, most = Math.min(old.length, text.length);
  if (old === text) return;
  let start = 0, end = 0;
  while (start < most && old[start] === text[start]) start++;
  while (start + end < most && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}
