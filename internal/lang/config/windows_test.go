package config

import (
	"fmt"
	"maps"
	"testing"
)

func TestWindowsVersions(t *testing.T) {
	for v, want := range map[WindowsVersion]string{
		{Major: 10, Build: 19045, ProductType: 1}:                              "1000 1000 WINDOWS1000 WINNT100 Windows10 Win10, Windows 10",
		{Major: 10, Build: 26100, ProductType: 1}:                              "1000 1000 WINDOWS1000 WINNT100 Windows11 Win11, Windows 11",
		{Major: 10, Build: 14393, ProductType: 2}:                              "1000 1000 WINDOWS1000 WINNT100 Windows2016 Win2016, Windows Server 2016",
		{Major: 10, Build: 17763, ProductType: 3}:                              "1000 1000 WINDOWS1000 WINNT100 Windows2019 Win2019, Windows Server 2019",
		{Major: 10, Build: 20348, ProductType: 3}:                              "1000 1000 WINDOWS1000 WINNT100 Windows2022 Win2022, Windows Server 2022",
		{Major: 10, Build: 26100, ProductType: 3}:                              "1000 1000 WINDOWS1000 WINNT100 Windows2025 Win2025, Windows Server 2025",
		{Major: 6, Minor: 1, Build: 7601, ServicePackMajor: 1, ProductType: 1}: "601 601 WINDOWS601 WINNT61 Windows6.1 Win6.1, Windows 6.1 SP1",
	} {
		cfg, err := Parse("")
		if err != nil {
			t.Fatal(err)
		}
		cfg.host = &host{}
		cfg.host.release.get(func() system { return v.system("X86_64") })
		got, _ := cfg.Expand("$(OPSYSVER) $(OPSYSMAJORVER) $(OPSYSANDVER) $(OPSYSLEGACY) $(OPSYSNAME) $(OPSYSSHORTNAME), $(OPSYSLONGNAME)")
		if attributes := maps.Collect(cfg.Windows().Attributes); got != want || len(attributes) != 6 || attributes["WindowsBuildNumber"] != v.Build {
			t.Errorf("got %s and %v, want %s", got, attributes, want)
		}
	}
}

func TestAWindowsDirectoryMayEndInABackslash(t *testing.T) {
	for text, want := range map[string]string{
		`U:\`:                    `U:\`,
		`c:\Program Files\pool\`: `c:\Program Files\pool\`,
		`\\host\share\`:          `\\host\share\`,
		`$(ROOT)\log\`:           `R:\log\`,
		`C:\a, \`:                `C:\a, B = 2`,
		`C:\a,\`:                 `C:\a,B = 2`,
		`C:\a\\`:                 `C:\a\B = 2`,
		`$(ROOT)\`:               `R:B = 2`,
		`a:b\`:                   `a:bB = 2`,
		`\`:                      `B = 2`,
	} {
		cfg, err := Parse("ROOT = R:\r\nA = " + text + "\r\nB = 2\r\n")
		if err != nil || cfg.Get("A") != want {
			t.Errorf("%s: got %s, %v", text, cfg.Get("A"), err)
		}
	}
}

func TestScriptRules(t *testing.T) {
	for text, want := range map[string]string{
		"": "{false map[]}",
		"ALLOW_SCRIPTS_TO_RUN_AS_EXECUTABLES = no\nV = Run\nopen_verb_for_PL_files = $(V)\nTOOL.OPEN_VERB_FOR_JS_FILES = Open": "{true map[.js:Open .pl:Run]}",
	} {
		if cfg, err := Parse(text); err != nil || fmt.Sprint(cfg.ScriptRules()) != want {
			t.Errorf("%s: got %v, %v", text, cfg.ScriptRules(), err)
		}
	}
}
