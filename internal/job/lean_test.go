package job

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestALeanAdReadsLikeAParsedOne(t *testing.T) {
	names := []string{"A", "a", "Ab", "B"}
	values := []string{"0", "7", "007", "123456", "-1", "0.0", "1.0", "true", "false", `""`, `"x = y"`, `"\n"`, "\"\xf1\"", "B + 1", "(", "",
		`"` + strings.Repeat("x", maxDifferences) + `"`}
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.SampledFrom(names), 0, 3).Draw(t, "names")
		for range 8 {
			var text string
			for _, name := range shape {
				text += name + " = " + rapid.SampledFrom(values).Draw(t, "value") + "\n"
			}
			if rapid.IntRange(0, 9).Draw(t, "cut") == 9 {
				text = strings.TrimSuffix(text, "\n")
			}
			want, wantErr := Packed(text).Unpack(nil)
			lean, err := Packed(text).Lean()
			if fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("%q: error %v, want %v", text, err, wantErr)
			} else if err != nil {
				continue
			}
			if string(lean.Packed()) != text || lean.Size() != len(text) || lean.Ad().Len() != want.Len() {
				t.Fatalf("%q came back as %q, or %v", text, lean.Packed(), lean.Ad())
			}
			for _, name := range names {
				for _, got := range []*classad.Expr{lean.Lookup(classad.NameOf(name)), lean.Ad().Get(name)} {
					if (got == nil) != (want.Get(name) == nil) || got != nil && got.String() != want.Get(name).String() {
						t.Fatalf("%s in %q is %v", name, text, got)
					}
				}
			}
		}
	})
}

func TestAdsThatAreAlikeShareAModel(t *testing.T) {
	first, _ := Packed("Alike = 1\nRequirements = Memory > 5\n").Lean()
	second, _ := Packed("Alike = 2\nRequirements = Memory > 5\n").Lean()
	if first.model != second.model || second.differences != "Alike = 2\n" {
		t.Errorf("the second keeps %q of the model %q", second.differences, second.model.packed)
	}
}
