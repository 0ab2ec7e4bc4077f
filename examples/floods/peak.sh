#!/bin/sh
# Finds the highest flow of one quarter.
if [ "$1" = q3 ] && [ "$2" = 0 ]; then
  echo "failing on purpose, to show RETRY" >&2
  exit 1
fi
awk -F, -v quarter="$1" -v try="$(($2 + 1))" '
  $3 > peak { peak = $3; river = $1; when = $2 }
  END { printf "%s  %d readings  peak %5.1f m3/s  %s on %s  (try %d)\n", quarter, NR, peak, river, when, try }
' "work/$1.csv" >"work/$1.peak"
