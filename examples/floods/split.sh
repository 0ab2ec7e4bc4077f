#!/bin/sh
# Deals the rows of every river into work/q1.csv to work/q4.csv, by their date.
set -e
rm -rf work
mkdir work
awk -F, '
  FNR == 1 { river = FILENAME; sub(/.*\//, "", river); sub(/\.csv$/, "", river); next }
  { file = "work/q" int((substr($1, 6, 2) + 2) / 3) ".csv"; print river "," $0 > file }
' ../rivers/data/*.csv
