package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/testpool/transcript"
)

const checkout = "../.."

func TestMain(m *testing.M) {
	if !testpool.Racing() { // nothing here has two goroutines
		testpool.Main(m)
	}
}

// manual returns every page by its path in the checkout.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		names, _ := fs.Glob(os.DirFS(checkout), pattern)
		for _, name := range names {
			text, err := os.ReadFile(filepath.Join(checkout, name))
			if pages[name] = string(text); err != nil {
				t.Fatal(err)
			}
		}
	}
	return pages
}

func TestAgainstTheBinary(t *testing.T) {
	p := testpool.New(t)
	commands, err := readCommands(checkout, filepath.Dir(p.Command("kuntur").Path))
	if err != nil {
		t.Fatal(err)
	}
	pages := manual(t)
	t.Run("the reference is up to date", func(t *testing.T) {
		want, err := reference(checkout, commands)
		if err != nil {
			t.Fatal(err)
		}
		for name, p := range want {
			if name = path.Join(referenceDir, name); pages[name] != p.String() {
				t.Errorf("%s is stale; run `%s`", name, regenerate)
			}
		}
	})
	delete(pages, "docs/architecture.md") // its blocks are drawings
	for name, text := range pages {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			for _, fault := range slices.Concat(unknownNames(commands, block), idleKnobs(p, block[1], block[2])) {
				t.Errorf("%s: %s", name, fault)
			}
		}
	}
	if got := unknownNames(commands, []string{"", "sh", "kuntur rum; kuntur up --never | condor_q -nope -af X; condor_no; _CONDOR_NUM_CPU=1 x"}); len(got) != 5 {
		t.Errorf("of five mistakes, these are found: %q", got)
	}
	if got := idleKnobs(p, "", "NUM_CPU = 1\n"); len(got) != 1 {
		t.Errorf("for a misspelt knob: %q", got)
	}
}

var (
	codeBlock  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	quoted     = regexp.MustCompile(`'[^']*'|"[^"$]*"| #.*`)
	invocation = regexp.MustCompile(`(?m)(?:^|[;|&(=] *| -- )(kuntur|condor_[a-z_]+|classad_eval)((?: +[^\s;|&)]+)*)`)
	flagWord   = regexp.MustCompile(`^--?[A-Za-z][\w-]*`)
	setInShell = regexp.MustCompile(`_CONDOR_([A-Z_]+)=|echo '([A-Z_]+) =`)
	settings   = regexp.MustCompile(`\A(?:#.*\n)*(?:use \w+ *:|[A-Z]+_[A-Z0-9_]* *@?=|(?:START|SUSPEND|PREEMPT|RANK|HIBERNATE) *=)`)
	noEffect   = regexp.MustCompile(`\S+ has no effect.*`)
)

// unknownNames returns what the commands of a code block name, and the binary lacks.
func unknownNames(commands []command, block []string) (faults []string) {
	script := block[2]
	switch block[1] {
	case "console":
		script = ""
		for _, step := range slices.Concat(transcript.Parse(block[0])...) {
			script += step.Command + "\n"
		}
	case "text":
		return nil // help
	}
	for _, found := range setInShell.FindAllStringSubmatch(script, -1) {
		if _, known := config.FindKnob(found[1] + found[2]); !known {
			faults = append(faults, "there is no knob "+found[1]+found[2])
		}
	}
	for _, found := range invocation.FindAllStringSubmatch(quoted.ReplaceAllString(script, ""), -1) {
		words := strings.Fields(found[2])
		var help string
		for _, c := range commands { // the last is the longest
			if c.link == found[1] || found[1] == "kuntur" && strings.HasPrefix(strings.Join(words, " ")+" ", c.name+" ") {
				help = c.help
			}
		}
		if help == "" {
			faults = append(faults, "there is no command "+found[1]+found[2])
		}
		for _, word := range words {
			if word == "--" {
				break
			}
			if flag := flagWord.FindString(word); flag != "" && !hasFlag(help, flag) {
				faults = append(faults, found[1]+found[2]+": there is no flag "+flag)
			}
		}
	}
	return faults
}

// hasFlag takes a flag with one dash for an abbreviation.
func hasFlag(help, flag string) bool {
	if strings.HasPrefix(flag, "--") {
		flag += `\s`
	}
	return regexp.MustCompile(`(?mi)^ +(?:-\S+, )*` + flag).MatchString(help)
}

// idleKnobs returns what the doctor says has no effect in a code block, if that is configuration.
func idleKnobs(p *testpool.Pool, kind, text string) []string {
	if kind != "" || !settings.MatchString(text) {
		return nil
	}
	p.Write("block.conf", text)
	doctor := p.Command("kuntur", "doctor", "--config", "block.conf")
	doctor.Env = slices.DeleteFunc(slices.Clone(doctor.Env), func(variable string) bool { return strings.HasPrefix(variable, "_CONDOR_") })
	said, _ := doctor.Output() // it also misses the site's programs
	return noEffect.FindAllString(string(said), -1)
}

var (
	link        = regexp.MustCompile(`\]\(([^()\s:]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
)

func anchors(text string) []string {
	all := []string{""}
	for _, found := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return all
}

func TestLinks(t *testing.T) {
	pages, listed := manual(t), map[string]bool{}
	for name, text := range pages {
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(text, ""), ""), -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil || !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: the link to %s leads nowhere", name, found[1])
			}
			listed[target] = listed[target] || name == "README.md"
		}
	}
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !listed[name] {
			t.Errorf("the README does not list %s", name)
		}
	}
}
