#!/bin/sh
# Ranks the quarters by their peaks.
LC_ALL=C sort -k 5,5nr work/q?.peak >floods.out
