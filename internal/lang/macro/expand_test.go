package macro

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

const sample = `
A = abc
Empty =
N = 2*3
Path = /a/b/c/d.tar.gz
Quoted = "x y"
Sizes = small, medium, large
Which = A
Name_abc = nested
Broken = $INT(A)
Ping = $(Pong)
Pong = $(Ping)
`

func mustRead(t testing.TB, text string) *Table {
	t.Helper()
	environment := map[string]string{"HOME": "/home/ana", "BLANK": "", "REF": "$(A)", "LOOP": "$ENV(LOOP)"}
	r := Reader{Table: &Table{LookupEnv: lookupIn(environment)}}
	if r.Read("file", text); r.Problems != nil {
		t.Fatal(r.Problems)
	}
	return r.Table
}

func lookupIn(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { value, ok := values[name]; return value, ok }
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestExpand(t *testing.T) {
	table := mustRead(t, sample)
	for _, c := range [][2]string{
		{"$(a)$(A)|$(Unset)|$()", "abcabc||"},
		{"$(A:no)|$(Unset:a:b)|$(Empty:yes)|$(Unset:$(Other:f(x)))", "abc|a:b|yes|f(x)"},
		{"$(A:$(Broken))", "abc"},
		{"$(Name_$(A))|$($(Which))", "nested|abc"},
		{"$(DOLLAR)(A) $5 $HOME ${A} $", "$(A) $5 $HOME ${A} $"},
		{"$$(A) $$($(A)) $$([$(N)+1]) $$$(A) $$INT(N)", "$$(A) $$(abc) $$([2*3+1]) $$abc $$INT(N)"},
		{"$(ls $(A)) $( A ) $(A-B) $FOO(A) $int(N) $Fz(A) $(A", "$(ls abc) $( A ) $(A-B) $FOO(A) $int(N) $Fz(A) $(A"},
		{"$($(N):$(A))", "$(2*3:abc)"},
		{"$ENV(HOME)|$ENV(home)|$ENV(X:y)|$ENV(BLANK:y)|$ENV(REF)", "/home/ana|UNDEFINED|y||abc"},
		{"$INT(N)|$INT(-2.7)|$INT(true)|$INT(($(N))+1)|$INT(010)", "6|-2|1|7|10"},
		{"$INT(N,%03d)|$INT(N, n=%ld%%)|$INT(-1,%x)|$INT(-1,%llx)|$INT(N,%+u)|$INT(0,%#x)", "006| n=6%|ffffffff|ffffffffffffffff|6|0"},
		{"$REAL(N)|$REAL(1/3.0)|$REAL(1e20)|$REAL(N,%g)|$REAL(1234567,%g)|$REAL(3/8.0,%.2f)", "6|0.3333333333333333|1E+20|6.0|1.23457e+06|0.38"},
		{"$STRING(Quoted)|$STRING(Path)|$STRING(Quoted,<%5s>)|$STRING(Empty)", "x y|/a/b/c/d.tar.gz|<  x y>|"},
		{`$EVAL(N)|$EVAL(Quoted)|$EVAL(Unset)|$EVAL(1/0)|$EVAL(strcat("a","b"))`, "6|x y|undefined|error|ab"},
		{"$SUBSTR(A,1)|$SUBSTR(A,-1)|$SUBSTR(A,0,-1)|$SUBSTR(A,-9,2)|$SUBSTR(A,N)|$SUBSTR(A,2,-2)|$SUBSTR(Unset,0)", "bc|c|ab|ab|||"},
		{"$CHOICE(1,Sizes)|$CHOICE(3-2, a b, c d)|$CHOICE(0,A,N)", "medium|c d|A"},
		{"$RANDOM_CHOICE(A)|$RANDOM_INTEGER(N,7,2)", "abc|6"},
		{"$Fp(Path)|$Fpb(Path)|$Fd(Path)|$Fddb(Path)|$Fn(Path)|$Fx(Path)|$Fxb(Path)|$Fdnx(Path)|$Fdx(Path)|$Fdx(a.b)", "/a/b/c/|/a/b/c|c/|b/c|d.tar|.gz|gz|c/d.tar.gz|c/d.tar.gz|.b"},
		{`$F(Quoted)|$Fqa(Quoted)|$Fq(Empty)|$Fn(/x/.rc)|$Fx(a.b/c)|$Fun(a\b.c)|$Fwp(a/b)|$Fn($(Path))`, `x y|'x y'|""|.rc||b|a\|d.tar`},
		{"$DIRNAME(Path)|$BASENAME(Path)|$BASENAME(Path, .tar.gz)|$BASENAME(Path,.zip)", "/a/b/c/|d.tar.gz|d|d.tar.gz"},
	} {
		if got, err := table.Expand(c[0], source.Pos{}); got != c[1] || err != nil {
			t.Errorf("%s gives %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestExpandErrors(t *testing.T) {
	table := mustRead(t, sample)
	for _, c := range [][2]string{
		{"$(Broken)", `file:10: $INT(A): "abc" is not a number`},
		{"$(Ping)", "file:11: macros refer to each other in a cycle: Ping -> Pong -> Ping"},
		{"$ENV(LOOP)", "cycle: $ENV(LOOP) -> $ENV(LOOP)"},
		{"$REAL(Quoted)", "here:1: $REAL(Quoted)"},
		{"$INT(1e30)", "does not fit"},
		{"$INT(N,%s)", "exactly one conversion"},
		{"$INT(N,%d%d)", "exactly one conversion"},
		{"$INT(N,%99999999d)", "exactly one conversion"},
		{"$EVAL(Path)", "not a valid expression"},
		{"$SUBSTR(A)", "a start"},
		{"$CHOICE(3,Sizes)", "runs from 0 to 2"},
		{"$CHOICE(0,Unset)", "Unset is not defined"},
		{"$RANDOM_CHOICE()", "nothing to choose"},
		{"$RANDOM_INTEGER(2,1)", "above the maximum"},
		{"$RANDOM_INTEGER(1,2,0)", "at least 1"},
		{strings.Repeat("$(", 100_000) + strings.Repeat(")", 100_000), "nested deeper"},
	} {
		_, err := table.Expand(c[0], source.Pos{File: "here", Line: 1})
		wantError(t, err, c[1])
	}
}

// doubling defines m0 as first, and each of m1 to m40 as the one before it, twice.
func doubling(first, form string) string {
	lines := []string{"m0 = " + first}
	for i := range 40 {
		lines = append(lines, fmt.Sprintf("m%d = "+form+form, i+1, i, i))
	}
	return strings.Join(lines, "\n")
}

func TestLimits(t *testing.T) {
	for _, c := range []struct{ first, form, want string }{
		{"xxxxxxxxxx", "$(m%d)", "file:41: the expansion of m40 is longer than the limit of 16 MiB"},
		{"", "$(m%d)", "more references"},
		{"x", "$SUBSTR(m%d,0,1)", "more references"},
		{"$RANDOM_CHOICE(a,b)", "$(m%d)", "more random values"},
	} {
		_, err := mustRead(t, doubling(c.first, c.form)).Value("m40", nil)
		wantError(t, err, c.want)
	}
	if value, err := mustRead(t, doubling("0123456789abcdef", "$(m%d)")).Value("m20", nil); len(value) != MaxSize || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(value), err)
	}
	r := Reader{Table: &Table{}}
	r.Read("file", strings.Repeat("m = $(m)$(m)\n", 40))
	wantError(t, r.Problems.Err(), "16 MiB")
}

func TestListGrownLineByLine(t *testing.T) {
	table := mustRead(t, strings.Repeat("list = $(list),x\n", 100_000))
	d, _ := table.Lookup("list")
	if got, err := table.Value("list", nil); got != strings.Repeat(",x", 100_000) || d.Raw() != got {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestHooksAndTrace(t *testing.T) {
	table := mustRead(t, "Item = file\nOut = $(ITEM).$(Site)$(Unset)\nFixed = $(Site)\nSeed = $RANDOM_INTEGER(10,30,10)")
	table.Live = lookupIn(map[string]string{"item": "live"})
	table.Default = lookupIn(map[string]string{"site": "lima", "fixed": "beaten"})
	table.Random = func(n uint64) uint64 { return n - 1 }
	for _, c := range [][2]string{
		{"Out", "live.lima [item out site unset] true false"},
		{"Fixed", "lima [fixed site] false false"},
		{"Seed", "30 [10 30 seed] false true"},
	} {
		var trace Trace
		value, err := table.Value(c[0], &trace)
		if got := fmt.Sprint(value, " ", slices.Sorted(maps.Keys(trace.Names)), trace.Live, trace.Random); got != c[1] || err != nil {
			t.Errorf("%s gives %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestEachMentionDrawsAfresh(t *testing.T) {
	table := mustRead(t, "R = $RANDOM_INTEGER(0,999)")
	var draws uint64
	table.Random = func(uint64) uint64 { draws++; return draws }
	if got, _ := table.Expand(strings.Repeat(" $(R)", 100), source.Pos{}); !strings.HasSuffix(got, " 98 99 100") {
		t.Errorf("got %q", got)
	}
}

// Linked definitions and remembered results must agree with pasting text.
func TestAgreesWithSubstitution(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, pasted := &Table{}, map[string]string{}
		names := strings.Split("abcdef", "")
		for range rapid.IntRange(1, 10).Draw(t, "definitions") {
			i := rapid.IntRange(0, len(names)-1).Draw(t, "name")
			pieces := []string{"x", "y"}
			for _, name := range names[:i+1] { // no cycles
				pieces = append(pieces, "$("+name+")")
			}
			value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "value"), "")
			if err := table.Define(names[i], value, source.Pos{}); err != nil {
				t.Skip(err)
			}
			pasted[names[i]] = strings.ReplaceAll(value, "$("+names[i]+")", pasted[names[i]])
		}
		for name, want := range pasted {
			if d, _ := table.Lookup(name); d.Raw() != want || table.Defined(name) != (want != "") {
				t.Fatalf("%s is %q, want %q", name, d.Raw(), want)
			}
			for _, other := range slices.Backward(names) {
				want = strings.ReplaceAll(want, "$("+other+")", pasted[other])
			}
			if got, err := table.Value(name, nil); got != want {
				t.Fatalf("%s gives %q, %v; want %q", name, got, err, want)
			}
		}
	})
}

func BenchmarkExpandDefinition(b *testing.B) {
	table := mustRead(b, "run = results/$(Cluster)\nout = $(run)/out.$(Process).txt")
	table.Live = lookupIn(map[string]string{"cluster": "12", "process": "3456"})
	d, _ := table.Lookup("out")
	for b.Loop() {
		if _, err := table.ExpandDefinition(d, nil); err != nil {
			b.Fatal(err)
		}
	}
}
