package why

import "testing"

func TestARemedyCanBePastedAtThePromptOfWindows(t *testing.T) {
	for want, command := range map[string][]string{
		`mkdir "C:\my work\a&b"`:                 {"mkdir", "-p", `C:\my work\a&b`},
		`type \\host\share\err`:                  {"tail", `\\host\share\err`},
		`del ^"100^% ^& more.halt^"`:             {"rm", "100% & more.halt"},
		`kuntur qedit 1.0 Out ^"\^"a^|b\^"^" ""`: {"kuntur", "qedit", "1.0", "Out", `"a|b"`, ""},
	} {
		if got := forPrompt(command); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
