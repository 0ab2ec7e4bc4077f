package progress

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSplitFillsTheBarAndHidesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts, cells := rapid.SliceOfN(rapid.IntRange(-1, 10_000_000), 1, 5).Draw(t, "counts"), rapid.IntRange(0, 80).Draw(t, "cells")
		shares, sum := Split(cells, counts...), 0
		for i, share := range shares {
			if sum += share; share < 0 || share == 0 && counts[i] > 0 && cells >= len(counts) || share > 0 && counts[i] <= 0 && slices.Max(counts) > 0 {
				t.Errorf("%d has %d cells", counts[i], share)
			}
		}
		if sum != cells {
			t.Errorf("the shares are %v", shares)
		}
	})
}

func TestWideAndCombiningCharactersAreCounted(t *testing.T) {
	for text, want := range map[string]int{"abc": 3, "日本語": 6, "e\u0301": 1, "🦅": 2, "\u2764\ufe0f": 2, "█░…": 3} {
		if got := Width(text); got != want {
			t.Errorf("%q takes %d columns, want %d", text, got, want)
		}
	}
	if got := Cut("日本語", 4); got != "日…" {
		t.Errorf("cut to %q", got)
	}
	if got := Wrap("one two three four five", 9, 2); !slices.Equal(got, []string{"one two", "three fo…"}) {
		t.Errorf("wrapped as %q", got)
	}
}
