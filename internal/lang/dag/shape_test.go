package dag

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestShapeIsThatOfEveryPairSpeltOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const nodes = 8
		var text strings.Builder
		for id := range nodes {
			fmt.Fprintf(&text, "JOB %d s\n", id)
		}
		pairs := map[[2]int]bool{}
		for range rapid.IntRange(0, 6).Draw(t, "links") {
			split := rapid.IntRange(1, nodes-1).Draw(t, "split")
			parents := rapid.SliceOfN(rapid.IntRange(0, split-1), 1, 4).Draw(t, "parents")
			children := rapid.SliceOfN(rapid.IntRange(split, nodes-1), 1, 4).Draw(t, "children")
			text.WriteString("PARENT")
			for _, parent := range parents {
				fmt.Fprint(&text, " ", parent)
			}
			text.WriteString(" CHILD")
			for _, child := range children {
				fmt.Fprint(&text, " ", child)
				for _, parent := range parents {
					pairs[[2]int{parent, child}] = true
				}
			}
			text.WriteString("\n")
		}
		var depths [nodes]int
		widths := make([]int, nodes)
		for child := range nodes {
			for parent := range child {
				if pairs[[2]int{parent, child}] {
					depths[child] = max(depths[child], depths[parent]+1)
				}
			}
			widths[depths[child]]++
		}
		widths = widths[:slices.Max(depths[:])+1]
		d, err := Load([]string{"w.dag"}, Options{Read: func(string) (string, error) { return text.String(), nil }})
		if err != nil {
			t.Fatal(err)
		}
		if got := d.Shape(false); got.Edges != len(pairs) || !slices.Equal(got.Widths, widths) {
			t.Fatalf("%sgives %+v, want %d edges and widths %v", &text, got, len(pairs), widths)
		}
	})
}
