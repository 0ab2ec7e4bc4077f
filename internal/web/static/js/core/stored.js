// What the browser keeps for this origin. Where storage is forbidden, it lasts as long as the tab.

const remembered = new Map();

export function recall(name) {
  try {
    return localStorage.getItem(`kuntur.${name}`);
  } catch {
    return remembered.get(name);
  }
}

export function keep(name, value) {
  remembered.set(name, value);
  try {
    if (value) localStorage.setItem(`kuntur.${name}`, value);
    else localStorage.removeItem(`kuntur.${name}`);
  } catch {
    // It is remembered above.
  }
}
