// Returns what is wrong with the page, a fault a line.
() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const faults = new Set();
  const forbid = (what, elements) => elements.forEach(e => faults.add(`${what}: ${e.outerHTML.slice(0, 160)}`));

  function luminance(colour) {
    const channels = colour.match(/[\d.]+/g).slice(0, 3).map(n => colour.startsWith('rgb') ? n / 255 : Number(n));
    const [r, g, b] = channels.map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  }

  function ground(e) {
    if (e.matches('.item')) return getComputedStyle(e.querySelector('.box')).fill;
    const colour = getComputedStyle(e).backgroundColor;
    return /^rgba|\//.test(colour) ? ground(e.parentElement) : colour;
  }

  function contrast(e) {
    const ink = getComputedStyle(e)[e instanceof SVGElement ? 'fill' : 'color'];
    const [dark, light] = [luminance(ink), luminance(ground(e))].sort((a, b) => a - b);
    return (light + 0.05) / (dark + 0.05);
  }

  const texts = all('body *').filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim()));
  forbid('contrast below WCAG AA', texts.filter(e => contrast(e) < 4.5));
  forbid('a value that is missing', texts.filter(e => !e.closest('.source') && /\bundefined\b|NaN|\[object|Invalid Date/.test(e.textContent)));
  forbid('no name', all('a, button, input, select, nav, table, [role=img], [role=group]').filter(e =>
    !(e.ariaLabel || e.labels?.length || (e.matches('a, button') && e.textContent.trim()))));
  forbid('a heading of no row or column', all('th:not([scope])'));
  forbid('an inline style', all('[style], style'));
  forbid('markup from a text', all('main :is(img, script, iframe, marquee)'));
  if (all('h1').length !== 1) faults.add('not exactly one h1');
  if (all('*').length > 2000) faults.add(`${all('*').length} elements`);
  if (document.documentElement.scrollWidth > innerWidth) faults.add('the page scrolls sideways');
  return [...faults].join('\n');
}
