package words

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestArguments(t *testing.T) {
	for _, test := range []struct {
		text   string
		words  []string
		joined string
	}{
		{"", nil, ""},
		{" a\tb ", []string{"a", "b"}, "a b"},
		{`a 'b c' '' 'it''s' x'y'z`, []string{"a", "b c", "", "it's", "xyz"}, `a b' 'c '' it''''s xyz`},
		{`C:\temp "x"`, []string{`C:\temp`, `"x"`}, `C:\temp "x"`},
		{"'\xe9 \xff'", []string{"\xe9 \xff"}, "\xe9' '\xff"},
	} {
		words, err := SplitArguments(test.text)
		if err != nil || !slices.Equal(words, test.words) {
			t.Errorf("SplitArguments(%q) = %q, %v; want %q", test.text, words, err, test.words)
		}
		if joined := JoinArguments(test.words); joined != test.joined {
			t.Errorf("JoinArguments(%q) = %q; want %q", test.words, joined, test.joined)
		}
	}
}

func TestMalformed(t *testing.T) {
	for _, text := range []string{"A='b", "A='b''", "A=1 B", "=1"} {
		if entries, err := SplitEnvironment(text); err == nil {
			t.Errorf("SplitEnvironment(%q) = %q; want an error", text, entries)
		}
	}
}

func TestOldSyntax(t *testing.T) {
	if got, want := SplitArgs("'a  b'\tc\u00a0d"), []string{"'a", "b'", "c\u00a0d"}; !slices.Equal(got, want) {
		t.Errorf("SplitArgs = %q; want %q", got, want)
	}
	for text, want := range map[string][]string{
		`A=1; B=two words ;;C="x"`: {"A=1", "B=two words ", `C="x"`},
		"|A=1;2|B=3":               {"A=1;2", "B=3"},
	} {
		if got := SplitEnv(text); !slices.Equal(got, want) {
			t.Errorf("SplitEnv(%q) = %q; want %q", text, got, want)
		}
	}
}

func TestJoinThenSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("ab' \t\n\"\\;|ñ")))).Draw(t, "words")
		if got, err := SplitArguments(JoinArguments(words)); err != nil || !slices.Equal(got, words) {
			t.Fatalf("new syntax gave %q, %v", got, err)
		}
		if got, ok := Enclosed(Enclose(JoinArguments(words))); !ok || got != JoinArguments(words) {
			t.Fatalf("double quotes gave %q", got)
		}
	})
}

func FuzzSplitArguments(f *testing.F) {
	f.Add(`a 'b c' '' 'it''s'`)
	f.Fuzz(func(t *testing.T, text string) {
		words, err := SplitArguments(text)
		if err != nil {
			return
		}
		if again, err := SplitArguments(JoinArguments(words)); err != nil || !slices.Equal(again, words) {
			t.Errorf("%q became %q, %v", words, again, err)
		}
	})
}
