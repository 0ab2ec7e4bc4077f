// Numbers and times, as people read them.

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const count = n => whole.format(n ?? 0);
export const amount = n => (n >= 100 ? whole : rough).format(n ?? 0);
export const compact = n => short.format(n);
export const percent = (part, all) => `${all ? Math.round(100 * part / all) : 0}%`;
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
export const sum = (items, of) => items.reduce((total, item) => total + (of(item) ?? 0), 0);
export const capital = text => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = text => capital(text) + (/[.!?]$/.test(text) ? '' : '.');

export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${amount(n / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export const mebibytes = n => bytes(n * 2 ** 20);

// outOf says a unit once if both amounts have it, as in "3 of 8 GiB".
export function outOf(part, all, format = count) {
  const total = format(all), unit = / [A-Za-z]+$/.exec(total)?.[0] ?? '';
  return `${part ? format(part).replace(unit, '') : 0} of ${total}`;
}

export function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor(s / 3600) % 24}h`;
}

export const clock = (time, seconds = true) => new Date(time).toTimeString().slice(0, seconds ? 8 : 5);

export const day = time => new Date(time).toLocaleDateString('en', { month: 'short', day: 'numeric' });

// moment names the day only if it is not today.
export function moment(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return clock(date);
  return `${day(date)}, ${clock(date, false)}`;
}
