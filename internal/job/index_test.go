package job

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestAnIndexFindsWhatASearchDoes(t *testing.T) {
	const most = 70
	name := func(n int) string { return fmt.Sprintf("A%dtAg_%c", n/2, 'a'+n%2) } // many share a tag
	var ad Packed
	for lines := range most {
		index := ad.Index()
		if (index == nil) != (lines > len(index.tags)) {
			t.Errorf("an ad of %d lines has the index %v", lines, index)
		}
		for n := range most {
			got := index.Lookup(ad, classad.NameOf(strings.ToUpper(name(n))))
			if (got != nil) != (n < lines) || got != nil && got.String() != fmt.Sprint(n) {
				t.Fatalf("among %d lines, %s is %v", lines, name(n), got)
			}
		}
		ad += Packed(fmt.Sprintf("%s = %d\n", name(lines), lines))
	}
}
