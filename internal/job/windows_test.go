package job

import (
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestRenameWindows(t *testing.T) {
	for old, want := range map[string]string{
		`OpSys == "WINNT51"`:                                                  `OpSys == "WINDOWS"`,
		`"winnt60" =?= TARGET.opsys`:                                          `"WINDOWS" =?= TARGET.opsys`,
		`OpSys != "WINNT40" && OpSys != "WinNT50"`:                            `OpSys != "WINDOWS"`,
		`(OpSys == "WINNT52") || OpSys == "LINUX" || OpSys == "WINDOWS"`:      `(OpSys == "WINDOWS") || OpSys == "LINUX"`,
		`(A == 1 || A == 2) && (OpSys == "WINNT52" || OpSys == "WINNT61")`:    `(A == 1 || A == 2) && OpSys == "WINDOWS"`,
		`A && (OpSys == "WINNT61" || OpSys == "LINUX")`:                       `A && (OpSys == "WINDOWS" || OpSys == "LINUX")`,
		`(A ? OpSys == "WINNT61" : B) && Site == "WINNT51"`:                   `(A ? OpSys == "WINDOWS" : B) && Site == "WINNT51"`,
		`OpSys == "WINNT61" && (Site == "a" || Site =?= "A" || Site =?= "a")`: `OpSys == "WINDOWS" && (Site == "a" || Site =?= "A" || Site =?= "a")`,
		`OpSys == "WINNT61" || Site =?= "A" || Site =?= "a"`:                  `OpSys == "WINDOWS" || Site =?= "A" || Site =?= "a"`,
		`!stringListMember(OpSys, "LINUX,WINNT61")`:                           `!stringListMember(OpSys,"LINUX,WINDOWS")`,
		`OpSysAndVer == "WINNT61"`:                                            `OpSysAndVer == "WINDOWS601"`,
		`OpSys == "WINDOWS"`:                                                  "",
		`Site == "WINNT51" && OpSys == "LINUX"`:                               "",
		`OpSys == "WINNT519"`:                                                 "",
	} {
		got := ""
		if r, found := RenameWindows(classad.MustParse(old)); found {
			got = r.Modern.String()
		}
		if got != want {
			t.Errorf("%s becomes %q; want %q", old, got, want)
		}
	}
}

func TestNeedsWindows(t *testing.T) {
	for requirements, want := range map[string]bool{
		`((Arch == "Intel" || Arch == "x86_64") && OpSys == "WINDOWS") && Disk > 1`: true,
		`OpSys == "WINNT52" || "windows" =?= TARGET.OpSys`:                          true,
		`OpSysName is "Windows10"`:                                                  true,
		`OpSys == "WINDOWS" || OpSys == "LINUX"`:                                    false,
		`OpSys != "WINDOWS"`:                                                        false,
		`!(OpSys == "WINDOWS")`:                                                     false,
		`Site == "WINDOWS"`:                                                         false,
		`true`:                                                                      false,
	} {
		if got := NeedsWindows(classad.MustParse(requirements)); got != want {
			t.Errorf("%s: got %v", requirements, got)
		}
	}
}
