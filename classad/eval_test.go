package classad

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func mustAd(t testing.TB, text string) *Ad {
	t.Helper()
	ad, err := ParseAd(text)
	if err != nil {
		t.Fatal(err)
	}
	return ad
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// TestAnswers runs lines of the form "expression => value". "my: AD" and "target: AD" set the scene.
func TestAnswers(t *testing.T) {
	for _, name := range []string{"scopes.txt", "language.txt", "types.txt", "generated.txt", "differences.txt"} {
		env := Env{Now: time.Unix(1709214307, 0).UTC()}
		for i, line := range strings.Split(readFile(t, name), "\n") {
			text, want, isAnswer := strings.Cut(line, " => ")
			if ad, ok := strings.CutPrefix(line, "my: "); ok {
				env.My = mustAd(t, ad)
			} else if ad, ok := strings.CutPrefix(line, "target: "); ok {
				env.Target = mustAd(t, ad)
			} else if isAnswer {
				got := "rejected"
				if e, err := Parse(text); err == nil {
					got = env.Eval(e).String()
				}
				if got != want {
					t.Errorf("%s:%d: %s gives %s, want %s", name, i+1, text, got, want)
				}
			} else if line != "" && line[0] != '#' {
				t.Errorf("%s:%d: not an answer", name, i+1)
			}
		}
	}
}

// doubling returns an ad in which each of a1 to aN is the step applied to the one before, written @.
func doubling(first, step string, n int) *Ad {
	ad := NewAd()
	ad.Set("a0", MustParse(first))
	for i := range n {
		ad.Set(fmt.Sprint("a", i+1), MustParse(strings.ReplaceAll(step, "@", fmt.Sprint("a", i))))
	}
	return ad
}

func TestLimitsOfEvaluation(t *testing.T) {
	big := `"` + strings.Repeat("x", 1<<20) + `"`
	for _, c := range []struct {
		first, step string
		n           int
		expr, want  string
	}{
		{"1", "@ + @", 15, "a15", "32768"},
		{"1", "@ + @", 60, "isError(a60)", "error"},
		{"1", "@ + 1", 5000, "a5000", "5001"},
		{"1", "@ + 1", 50000, "a50000", "error"},
		{big, "strcat(@, @)", 3, "size(a3)", "8388608"},
		{big, "strcat(@, @)", 5, "size(a5)", "error"},
		{`"xx"`, `replaceAll(".", @, "\\0\\0\\0\\0")`, 40, "size(a40)", "error"},
		{`"x"`, `join(@, "a", "b", "c")`, 60, "size(a60)", "error"},
		{`"\\"`, "string(split(@))", 60, "size(a60)", "error"},
		{`"%c%c"`, `strcat(formatTime(0, @), @, @)`, 60, "size(a60)", "error"},
		{"{1}", "{@, @}", 60, "a60", "error"},
		{big, "{@, @}", 10, "a10", "error"},
		{big, "evalInEachContext((@), {[], []})", 10, "size(string(a10))", "error"},
		{`"(a?)"`, "strcat(@, @)", 13, `regexps(a13, "aaaaaaaa", "\\1")`, `"a"`},
		{`"(a?)"`, "strcat(@, @)", 15, `regexp(a15, "a")`, "error"},
		{`"eval(a0)"`, "", 0, "eval(a0)", "error"},
		{`"` + strings.Repeat("a", 60) + `!"`, "", 0, `regexp("^(a+)+$", a0)`, "false"},
		{`"` + strings.Repeat("a", 60) + `!"`, "", 0, `regexp("^(?=a)(a|a?)+\\1$", a0)`, "error"},
	} {
		if got := Eval(MustParse(c.expr), doubling(c.first, c.step, c.n)).String(); got != c.want {
			t.Errorf("%s, with %s %d times: got %.50s, want %s", c.expr, c.step, c.n, got, c.want)
		}
	}
}

func TestLongChains(t *testing.T) {
	ad := mustAd(t, "[ x = 1 ]")
	for text, want := range map[string]string{
		strings.Repeat("(x == 0) || ", 200_000) + "x == 1": "true",
		strings.Repeat("x && ", 200_000) + "false":         "false",
		strings.Repeat("x + 2 - ", 100_000) + "0":          "100002",
	} {
		e := MustParse(text)
		if got := Eval(e, ad).String(); got != want || e.String() != text {
			t.Errorf("%.30s: got %s, want %s and the same text", text, got, want)
		}
	}
}

func TestPatternCacheIsBounded(t *testing.T) {
	for i := range 3 * maxCachedSize / minPatternSize {
		if !Eval(MustParse(fmt.Sprintf(`regexp("^%d$", "%[1]d")`, i)), nil).IsTrue() {
			t.Fatalf("%d does not match itself", i)
		}
	}
	if n := len(patterns.compiled); n > 1+maxCachedSize/minPatternSize {
		t.Errorf("the cache holds %d patterns", n)
	}
}

func TestDebugTracesOnlyItsArgument(t *testing.T) {
	var log strings.Builder
	v := Env{My: mustAd(t, "[ a = 2; b = 3 ]"), Debug: &log}.Eval(MustParse("b + debug(a * int(1.5))"))
	want := "Classad debug: a --> 2\nClassad debug: int(1.5) --> 1\nClassad debug: a * int(1.5) --> 2\n"
	if v.String() != "5" || log.String() != want {
		t.Errorf("got %v and this log:\n%s", v, &log)
	}
}

func TestZoneOfRule(t *testing.T) {
	zone, err := zoneOfRule("CET-1CEST,M3.5.0,M10.5.0/3")
	if err != nil {
		t.Fatal(err)
	}
	got := Env{Now: time.Unix(1720000000, 0).In(zone)}.Eval(MustParse(`strcat(formatTime(0, "%H %Z "), absTime())`))
	if want := `"01 CET 2024-07-03T11:46:40+02:00"`; got.String() != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestResultsOutliveTheirAds(t *testing.T) {
	ad := mustAd(t, "[ x = 1; l = {x + 1, {x}} ]")
	l, whole := ad.Eval("l"), Eval(MustParse("MY"), ad)
	ad.SetValue("x", Int(9))
	if got := Literal(l).String(); got != "{ 2,{ 1 } }" {
		t.Errorf("the list is %s", got)
	}
	if values, ok := l.AsList(); !ok || values[0].String() != "2" {
		t.Errorf("AsList gives %v", values)
	}
	if inner, ok := whole.AsAd(); !ok || inner.Get("x").String() != "1" {
		t.Errorf("AsAd gives %v", inner)
	}
}

func TestReferencesAndVolatility(t *testing.T) {
	for _, c := range []struct {
		text, want string
		volatile   bool
	}{
		{`A + my.B * TARGET.C + .D + other.E + TARGET["F"]`, "A MY.B TARGET.C MY.D TARGET.E TARGET.F", false},
		{`countMatches(Rule, {[ a = 1; b = a + c ]})`, "Rule c", false},
		{`L[0] ? formatTime(T) : absTime(1)`, "L T", false},
		{`L[i]`, "L i", true},
		{`Gpu.Memory`, "Gpu", true},
		{`size(TARGET)`, "TARGET", true},
		{`eval("x")`, "", true},
		{`{[ a = time() ]}`, "", true},
		{`1 + MY.CurrentTime`, "MY.CurrentTime", true},
		{`random(4)`, "", true},
		{`formatTime()`, "", true},
	} {
		e := MustParse(c.text)
		var got []string
		for ref := range e.References() {
			if ref.Name != NameOf(ref.Spelling) {
				t.Errorf("%s: %s has the name %v", c.text, ref.Spelling, ref.Name)
			}
			got = append(got, [...]string{My: "MY.", Target: "TARGET."}[ref.Scope]+ref.Spelling)
		}
		if !slices.Equal(got, strings.Fields(c.want)) || e.Volatile() != c.volatile {
			t.Errorf("%s: got %v and volatile %v", c.text, got, e.Volatile())
		}
	}
}

// match returns a job and a slot of the usual sizes, which match.
func match(t testing.TB) (job, slot *Ad) {
	job = mustAd(t, `[ Owner = "rosa"; RequestCpus = 1; RequestDisk = DiskUsage; DiskUsage = 1000; ImageSize = 2500;
		RequestMemory = ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024);
		Requirements = (TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Disk >= RequestDisk) &&
			(TARGET.Memory >= RequestMemory) && (TARGET.FileSystemDomain == MY.FileSystemDomain || HasFileTransfer) ]`)
	slot = mustAd(t, `[ Arch = "x86_64"; OpSys = "LINUX"; Disk = 50000000; Memory = 4096; HasFileTransfer = true;
		Users = "ana, rosa"; Start = stringListMember(Owner, Users) && member(RequestCpus, {1, 2}) && time() > 0;
		Requirements = Start && quantize(TARGET.RequestMemory, {128}) <= MY.Memory ]`)
	for i := range 140 {
		job.SetValue(fmt.Sprint("Job", i), Int(1))
		slot.SetValue(fmt.Sprint("Slot", i), Int(1))
	}
	return job.Child(), slot
}

func TestAdsAreSharedBetweenGoroutines(t *testing.T) {
	job, slot := match(t)
	e := MustParse(`Requirements && TARGET.Requirements && regexp("^ro(?=s)", Owner) && regexp("a$", Owner)`)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 200 {
				if v := (Env{My: job, Target: slot}).Eval(e); !v.IsTrue() {
					t.Errorf("got %v", v)
				}
			}
		})
	}
	group.Wait()
}

func BenchmarkRegexp(b *testing.B) {
	e := MustParse(`regexp("^gpu[0-9]+\\.", "gpu12.pool.test")`)
	for b.Loop() {
		Eval(e, nil)
	}
}

func TestBorrowedListsNest(t *testing.T) {
	e := MustParse("max({a, min({sum({a, size({a, a}), max({a, max({a, max({a, 5})})})}), 20}), size({a})})")
	if got := Eval(e, mustAd(t, "[ a = 3 ]")).String(); got != "10" {
		t.Errorf("got %s", got)
	}
}
