package web

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
	"pgregory.net/rapid"
)

func TestRoutesAreThoseOfTheDocument(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromData([]byte(document))
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	describe := func(pattern string, parameters []string) string {
		return pattern + " " + strings.Join(slices.Sorted(slices.Values(parameters)), ",")
	}
	served, documented := []string{describe("GET /openapi.yaml", nil)}, []string{}
	for _, route := range routes() {
		served = append(served, describe(route.pattern, strings.Fields(route.parameters)))
	}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			var names []string
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == "query" {
					names = append(names, parameter.Value.Name)
				}
			}
			documented = append(documented, describe(method+" "+path, names))
		}
	}
	slices.Sort(served)
	if slices.Sort(documented); !slices.Equal(served, documented) {
		t.Errorf("the server has\n%s\nand the document\n%s", strings.Join(served, "\n"), strings.Join(documented, "\n"))
	}
}

func TestOutputIsTheSameWhereverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		start := from
		for start < len(text) && !utf8.RuneStart(text[start]) {
			start++
		}
		var d decoder
		var got strings.Builder
		for at := from; at < len(text); {
			end := rapid.IntRange(max(at+1, start), len(text)).Draw(t, "end")
			p := d.decode(int64(at), []byte(text[at:end]))
			if at == from && p.Skipped != int64(start) || !utf8.ValidString(p.Text) {
				t.Fatalf("at %d, the piece is %+v", at, p)
			}
			got.WriteString(p.Text)
			at = end
		}
		if got.String() != text[start:] {
			t.Fatalf("got %q", got.String())
		}
	})
}

func TestAnyNumberOfAnAdHasJSON(t *testing.T) {
	text, err := json.Marshal([]any{amount(math.NaN()), amount(math.Inf(-1)), amount(1.005e-9), moment(math.MaxInt64), moment(-1)})
	if want := `[0,-1000000000000000000,0,"9999-12-31T23:59:59Z","1970-01-01T00:00:00Z"]`; err != nil || string(text) != want {
		t.Errorf("got %s, %v", text, err)
	}
}
