package classad

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A child and its parent behave as maps do, on both sides of the size at which an ad builds an index.
func TestAdAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ad, model := NewAd(), map[string]*Expr{}
		for range 2 {
			for range rapid.IntRange(0, 80).Draw(t, "changes") {
				name := fmt.Sprint(rapid.SampledFrom([]string{"a", "A"}).Draw(t, "case"), rapid.IntRange(0, 40).Draw(t, "name"))
				if rapid.IntRange(0, 3).Draw(t, "action") == 0 {
					ad.Delete(name)
					delete(model, strings.ToLower(name))
				} else {
					ad.SetValue(name, Int(1))
					model[strings.ToLower(name)] = ad.Get(name)
				}
			}
			ad = ad.Clone().Child()
		}
		listed := map[string]*Expr{}
		for name, e := range ad.All() {
			listed[strings.ToLower(name)] = e
		}
		if !maps.Equal(listed, model) || ad.Len() != len(model) {
			t.Fatalf("%v lists other than %v", ad, model)
		}
		for i := range 41 {
			if name := fmt.Sprint("a", i); ad.Get(name) != model[name] {
				t.Fatalf("%s is %v", name, ad.Get(name))
			}
		}
	})
}

func TestAdKeepsOrderAndSpelling(t *testing.T) {
	parent := mustAd(t, "[ Zed = 1; b = 2; ZED = 3; c = 4 ]")
	child := parent.Child()
	child.SetValue("B", Int(5))
	child.Delete("c")
	clone := parent.Clone()
	for name := range clone.All() {
		clone.Delete(name)
	}
	got := fmt.Sprint(parent, child, maps.Collect(child.Own()), clone, (*Ad)(nil), (*Ad)(nil).Eval("x"))
	if want := "[ Zed = 3; b = 2; c = 4 ] [ Zed = 3; B = 5 ] map[B:5] [  ] [  ] undefined"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func BenchmarkNameOf(b *testing.B) {
	for b.Loop() {
		NameOf("RequestMemory")
	}
}

func BenchmarkLookup(b *testing.B) {
	for _, size := range []int{3, 150} {
		ad := NewAd()
		for i := range size {
			ad.SetValue(fmt.Sprint("a", i), Int(1))
		}
		name := NameOf("a2")
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				ad.Lookup(name)
			}
		})
	}
}
