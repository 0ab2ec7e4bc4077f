package web

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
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

func TestAnyNumberOfAnAdHasJSON(t *testing.T) {
	text, err := json.Marshal([]any{amount(math.NaN()), amount(math.Inf(-1)), amount(1.005e-9), moment(math.MaxInt64), moment(-1)})
	if want := `[0,-1000000000000000000,0,"9999-12-31T23:59:59Z","1970-01-01T00:00:00Z"]`; err != nil || string(text) != want {
		t.Errorf("got %s, %v", text, err)
	}
}
