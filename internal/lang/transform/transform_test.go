package transform

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

const before = `[ A = 1; Name = "ann"; Sum = A + 2; Trap = "$(SECRET)"; JobUniverse = 5 ]`

// change returns the attributes in which the ad differs after a transform, whose lines are parted by " / ", or the error.
func change(t testing.TB, text string) string {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("SECRET = hidden\nLIMIT = 7\nT @=end\n"+strings.ReplaceAll(text, " / ", "\r\n")+"\n@end\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CONDOR_CONFIG", file)
	cfg, err := config.Load(config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	original, _ := classad.ParseAd(before)
	ad := original.Child()
	transform, err := Load(cfg, "T")
	if err == nil {
		_, err = transform.Apply(ad, classad.Env{})
	}
	if err != nil {
		return err.Error()
	}
	var changes []string
	for name, expr := range ad.Own() {
		changes = append(changes, name+"="+expr.String())
	}
	for name := range original.All() {
		if ad.Get(name) == nil {
			changes = append(changes, "-"+name)
		}
	}
	slices.Sort(changes)
	return strings.Join(changes, " ")
}

func TestTransforms(t *testing.T) {
	for _, c := range [][2]string{
		{"SET B A * 2 / evalset C A * 2", "B=A * 2 C=2"},
		{"DEFAULT A 5 / DEFAULT B 5", "B=5"},
		{"COPY Sum Total / RENAME A Z / DELETE Name / COPY Absent X", "-A -Name Total=A + 2 Z=1"},
		{`RENAME /^(s)um$/ Old\1 / DELETE /^na/`, "-Name -Sum OldS=A + 2"},
		{"REQUIREMENTS A > 1 / SET B 1", ""},
		{"SET A 9 / REQUIREMENTS A < $(LIMIT)", "A=9"},
		{"UNIVERSE local / SET B 1", ""},
		{"NAME x / UNIVERSE Vanilla / SET B 1 / TRANSFORM", "B=1"},
		{`SET B "$(MY.Name)" / SET C ($(MY.Sum)) * $INT(MY.Sum) / SET D $(LIMIT)`, `B="ann" C=(A + 2) * 3 D=7`},
		{"x = 1 / SET B $(x) / x = 2 / SET C $(x)", "B=1 C=2"},
		{"EVALMACRO big Sum > 2 / if $(big) / SET B 1 / else / SET B 2 / endif", "B=1"},
		{"if ! defined MY.B / SET B 1 / endif / if defined MY.B / SET C 1 / endif", "B=1 C=1"},
		{`SET B "$(MY.Trap)"`, `B="$(SECRET)"`},
		{`EVALMACRO x Trap / SET B "$(x) $STRING(MY.Trap) $Fn(MY.Trap) $SUBSTR(MY.Trap,0)"`, `B="$(SECRET) $(SECRET) $(SECRET) $(SECRET)"`},
		{`[ Requirements = TARGET.A == 1; eval_set_C = B + 1; set_B = 2; copy_A = "Z"; delete_A = true ]`, "-A B=2 C=3 Z=1"},
	} {
		if got := change(t, c[0]); got != c[1] {
			t.Errorf("%s\ngives %s\nwant  %s", c[0], got, c[1])
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range [][2]string{
		{"SET B 1 / SET C (", "its line 2"},
		{"include : /etc/passwd", "include is not a transform command"},
		{"COPY A", "COPY and RENAME two"},
		{"DELETE /(/", "missing closing )"},
		{"SET $(MY.Trap) 1", "is not a name"},
		{"if true / SET B 1", "endif"},
	} {
		if got := change(t, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%s\ngives %s\nwant  %s", c[0], got, c[1])
		}
	}
}

func FuzzPlainLeavesAnAdThatReadsBack(f *testing.F) {
	for _, seed := range []string{"SET A 2\nRENAME A B", "EVALSET X {A, Sum}", "COPY /./ B", "DEFAULT", "REQUIREMENTS A"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		transform, err := Plain(strings.Split(text, "\n"))
		if err != nil {
			return
		}
		ad, _ := classad.ParseAd(before)
		_, _ = transform.Apply(ad, classad.Env{MaxSteps: 1000})
		if again, err := classad.ParseAd(ad.String()); err != nil || again.Len() != ad.Len() {
			t.Errorf("%q leaves %v: %v", text, ad, err)
		}
	})
}
