// The server's time. The browser's may be minutes off, which would show in every age.

let lead = 0;

export function setClock(time) {
  const measured = Date.parse(time) - Date.now();
  lead = Math.abs(measured) > 3000 ? measured : 0; // less is only rounding and delay
}

// secondsBetween counts to now if there is no end.
export const secondsBetween = (start, end) => ((end ? Date.parse(end) : Date.now() + lead) - Date.parse(start)) / 1000;
