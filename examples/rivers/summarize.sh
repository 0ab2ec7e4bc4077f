#!/bin/sh
# Prints the mean and the peak of a river's weekly flow. The data is made up.
awk -F, -v river="$1" '
  NR > 1 { sum += $2; if ($2 > peak) { peak = $2; when = $1 } }
  END { printf "%-5s  mean %5.1f m3/s  peak %5.1f on %s\n", river, sum / (NR - 1), peak, when }
' "$1.csv"
