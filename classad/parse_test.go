package classad

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "column 1: expected a value, but the text ends here",
		"a = 1":                "column 3: expected an operator or the end, but found =; to compare, write ==",
		"a AND b":              "column 3: expected an operator or the end, but found AND; write &&",
		"f(1,\n  \"é\" 2)":     "line 2, column 7: expected a comma or ), but found 2",
		`x == "open`:           `column 6: this quote is never closed; add " at the end`,
		"x == “a”":             `column 6: unexpected character "“"; quote a string with plain " marks`,
		"1 /* open":            "column 3: this comment is never closed; end it with */",
		"007":                  "column 1: 007 starts with a zero; leave that out, or quote it as a string",
		"99999999999999999999": "column 1: 99999999999999999999 does not fit in a 64-bit integer; write it as a real, with .0",
		"[ a = 1":              "column 8: expected an operator, ; or ], but the text ends here",
		"[":                    "column 2: expected an attribute name, but the text ends here",
	} {
		_, err := Parse(text)
		if _, ok := errors.AsType[*SyntaxError](err); !ok || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestLimitsOfParsing(t *testing.T) {
	for _, wrap := range [][2]string{
		{"(", ")"}, {"!", ""}, {"{", "}"}, {"[a=", "]"}, {"int(", ")"}, {"x[", "]"}, {"x?1:", ""}, {"x?:", ""}, {"", ".a"},
	} {
		for depth, fits := range map[int]bool{maxNesting: true, maxNesting + 1: false, 1_000_000: false} {
			_, err := Parse(strings.Repeat(wrap[0], depth) + "x" + strings.Repeat(wrap[1], depth))
			if (err == nil) != fits || !fits && !strings.Contains(err.Error(), "1,000") {
				t.Errorf("%s %d deep: %v", wrap, depth, err)
			}
		}
	}
	if _, err := Parse(`"` + strings.Repeat("x", maxBytes) + `"`); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("a large string: %v", err)
	}
}

func TestOldSyntax(t *testing.T) {
	for _, c := range []struct{ text, value, printed string }{
		{`"C:\temp"`, `"C:\\temp"`, `"C:\temp"`},
		{`"C:\dir\" `, `"C:\\dir\\"`, `"C:\dir\"`},
		{`"say \"hi\""`, `"say \"hi\""`, `"say \"hi\""`},
		{`size("a\\"b")`, `4`, `size("a\\"b")`},
		{`1 isnt 1.50`, `true`, `1 =!= 1.5`},
		{`{1e20, 1e15, .00001, -0.0}[3]`, `-0.0`, `{ 1E+20,1000000000000000.0,1E-05,-0.0 }[3]`},
	} {
		e, err := ParseOld(c.text)
		if err != nil || Eval(e, nil).String() != c.value || e.OldString() != c.printed {
			t.Errorf("%s: got %v, printed as %s, and %v", c.text, Eval(e, nil), e.OldString(), err)
		}
	}
}

func TestALiteralTakesOneAllocation(t *testing.T) {
	for _, text := range []string{"123", "-1.5", `"abc"`, "true"} {
		if n := testing.AllocsPerRun(100, func() { _, _ = ParseOld(text) }); n > 1 {
			t.Errorf("%s: %v allocations", text, n)
		}
		if _, ok := MustParse(text).Constant(); !ok {
			t.Errorf("%s is not a constant", text)
		}
	}
}

func anyBytes(t *rapid.T) string { return string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) }

func anyScalar(t *rapid.T) Value {
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0:
		return Int(rapid.Int64().Draw(t, "integer"))
	case 1:
		return Real(math.Float64frombits(rapid.Uint64().Draw(t, "real")))
	case 2:
		return String(anyBytes(t))
	case 3:
		return absTime(rapid.Int64().Draw(t, "seconds"), rapid.Int32().Draw(t, "zone"))
	case 4:
		return relTime(rapid.Float64Range(-1e15, 1e15).Draw(t, "seconds"))
	}
	return rapid.SampledFrom([]Value{Undefined(), Error(), Bool(true), Bool(false), Real(math.Inf(-1)), Real(0.1)}).Draw(t, "value")
}

func TestScalarsSurvivePrinting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyScalar(t)
		text := Literal(v).String()
		got := Eval(MustParse(text), nil)
		if !identical(got, v) && got.String() != `real("NaN")` || got.String() != v.String() || strings.ContainsAny(text, "\r\n") {
			t.Fatalf("%s reads back as %v", text, got)
		}
	})
}

// anyText draws an expression by filling the holes, written @, in a shape.
func anyText(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"1", "-2", "0.1", "true", "undefined", `"a\n"`, "x", "MY.y", "'a b'"}).Draw(t, "leaf")
	}
	shape := rapid.SampledFrom([]string{
		"(@)", "- @", "!@", "@ ? @ : @", "@ ?: @", "@ ? : @", "{@, @}[@]", "[x = @; y = @].y", "strcat(@, @)",
		"@ + @", "@ - @", "@ * @", "@ < @", "@ is @", "@ && @", "@ || @", "@ >>> @",
	}).Draw(t, "shape")
	parts := strings.Split(shape, "@")
	for i := range parts[1:] {
		parts[i] += anyText(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	}
	return strings.Join(parts, "")
}

// checkRoundTrip requires that printing and parsing change neither the text nor the value.
func checkRoundTrip(t rapid.TB, e *Expr) {
	again, err := Parse(e.String())
	if err != nil || again.String() != e.String() {
		t.Fatalf("%v reads back as %v, %v", e, again, err)
	}
	env := Env{My: MustParse("[x = 3; y = x * 2; z = {z, y}]").value.record().ad(), Now: time.Unix(1, 0)}
	before, after := env.Eval(e).String(), env.Eval(again).String()
	if before != after && !e.Volatile() {
		t.Fatalf("%v was %s and is now %s", e, before, after)
	}
}

func TestExpressionsSurvivePrinting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, MustParse(anyText(t, 4))) })
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"scopes.txt", "language.txt", "differences.txt"} {
		for line := range strings.Lines(readFile(f, name)) {
			if text, _, ok := strings.Cut(line, " => "); ok {
				f.Add(text)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (*Expr, error){Parse, ParseOld} {
			if e, err := parse(text); err == nil {
				checkRoundTrip(t, e)
			}
		}
	})
}

func TestPlainValuesReadAsTheParserReadsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`"?([019]{0,21}|[a"\\ 0]{0,4})"?`).Draw(t, "text")
		for _, old := range []bool{false, true} {
			got, err := parse(text, old)
			want, wantErr := parse(" "+text, old) // which is not plain
			if (err == nil) != (wantErr == nil) || err == nil && got.String() != want.String() {
				t.Fatalf("got %v and %v, want %v and %v", got, err, want, wantErr)
			}
		}
	})
}

func TestAPrefixedNamePrintsWithoutItsBlanksAndQuotes(t *testing.T) {
	if got := MustParse(`my . a + Target.'b' + 'MY'.c + MY.d + my.'e f'`).String(); got != `my.a + Target.b + MY.c + MY.d + my.'e f'` {
		t.Errorf("got %s", got)
	}
}

func TestTakingApart(t *testing.T) {
	for text, want := range map[string]string{
		"((a && b && (c || d)))": "&& [a b (c || d)]", "a + 1 >= (b)": ">= [a + 1 (b)]", "a + b - c": "", "!a": "", "1": "",
		"(TARGET.Memory)": "memory 2", "my.a": "a 1", "a": "a 0", "a.b": "", "CurrentTime": "", "TARGET": "",
	} {
		var got string
		if operator, operands := MustParse(text).Operands(); operator != "" {
			got = fmt.Sprint(operator, " ", operands)
		}
		if ref, ok := MustParse(text).Reference(); ok {
			got += fmt.Sprint(ref.Name, ref.Scope)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
