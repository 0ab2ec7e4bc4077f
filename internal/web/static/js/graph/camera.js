// Pans and zooms a drawing, by pointer, wheel and keys.

const MARGIN = 24;

export function camera() {
  let frame, bounds; // the svg element, whose first child is moved; and the extent of the drawing
  let x = 0, y = 0, scale = 1;
  let steered = false; // until then, the drawing is kept fitted
  let dragged = 0;

  const show = () => frame.firstChild.setAttribute('transform', `translate(${x} ${y}) scale(${scale})`);

  function pan(dx, dy) {
    [x, y, steered] = [x + dx, y + dy, true];
    show();
  }

  function zoom(factor, aboutX = frame.clientWidth / 2, aboutY = frame.clientHeight / 2) {
    const by = Math.min(2.5, Math.max(0.05, scale * factor)) / scale;
    scale *= by;
    pan((aboutX - x) * (1 - by), (aboutY - y) * (1 - by));
  }

  // fit goes no smaller than a given scale, and then shows the drawing's start.
  function fit(least = 0.05) {
    const room = { width: frame.clientWidth - 2 * MARGIN, height: frame.clientHeight - 2 * MARGIN };
    scale = Math.max(least, Math.min(1.1, room.width / bounds.width, room.height / bounds.height));
    x = MARGIN + Math.max(0, room.width - bounds.width * scale) / 2 - bounds.x * scale;
    y = MARGIN + (room.height - bounds.height * scale) / 2 - bounds.y * scale;
    show();
  }

  // reveal brings a box into view, if it is not.
  function reveal(box) {
    const shift = (start, size, room) => start >= 0 && start + size <= room ? 0 : (room - size) / 2 - start;
    const dx = shift(x + box.x * scale, box.width * scale, frame.clientWidth), dy = shift(y + box.y * scale, box.height * scale, frame.clientHeight);
    if (dx || dy) pan(dx, dy);
  }

  const keys = {
    ArrowLeft: () => pan(60, 0), ArrowRight: () => pan(-60, 0), ArrowUp: () => pan(0, 60), ArrowDown: () => pan(0, -60),
    '+': () => zoom(1.25), '=': () => zoom(1.25), '-': () => zoom(0.8), 0: () => whole(),
  };

  function whole() {
    steered = true;
    fit();
  }

  const listeners = {
    ondragstart: event => event.preventDefault(), // of a link
    onpointerdown: () => { dragged = 0; },
    onpointermove(event) {
      if (event.buttons !== 1) return;
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      if (dragged < 5) return;
      frame.setPointerCapture(event.pointerId); // which also keeps the drag from ending in a click on a box
      pan(event.movementX, event.movementY);
    },
    onwheel(event) {
      if (!event.ctrlKey && !event.metaKey) return; // the page scrolls; a pinch comes with ctrlKey
      event.preventDefault();
      const box = frame.getBoundingClientRect();
      zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 120), event.clientX - box.left, event.clientY - box.top);
    },
    onkeydown(event) {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    },
  };

  function attach(element, extent) {
    [frame, bounds] = [element, extent];
    if (steered) show();
    else fit(0.75);
  }

  return { listeners, attach, zoom, whole, reveal };
}
