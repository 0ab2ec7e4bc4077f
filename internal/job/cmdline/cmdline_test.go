package cmdline

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job/words"
)

// A model is a machine's files by path, and its associations by extension and verb.
type model map[string]string

func (m model) Head(path string) (string, error) {
	if head, ok := m[path]; ok {
		return head, nil
	}
	return "", fs.ErrNotExist
}

func (m model) Association(extension, verb string) string { return m[extension+" "+verb] }

var (
	someEnv     = []string{`SystemRoot=W:\w`, `Path=.;P:\bin\`, `LOCALAPPDATA=L:\local`}
	someMachine = model{
		`C:\a b\p.exe`: "MZ", `C:\bare`: "MZ", `C:\s.bat`: "@", `C:\5%.CMD`: "@", `C:\s.ps1`: "", `C:\linux.exe`: "\x7fELF", `C:\text.exe`: "text",
		`C:\script`: "#!/b", `C:\s.sh`: "#!/b", `C:\s.py`: "#!/u", `C:\s.js`: "", `C:\s.txt`: "", `C:\s.pl`: "", `C:\s.rb`: "", `C:\s.old`: "", `C:\s.via`: "",
		`P:\bin\pwsh.exe`: "MZ", `.\pwsh.exe`: "MZ", `L:\local\py.exe`: "MZ", `W:\w\System32\cscript.exe`: "MZ", `W:\w\notepad.exe`: "MZ",
		`C:\Program Files\perl.exe`: "MZ", `W:\w\System32\cmd.exe`: "MZ",
		".py Open":  `"%LocalAppData%\py.exe" "%L" %*`,
		".js Open2": `cscript //nologo "%1" %*`,
		".txt Open": `notepad.exe %1`,
		".pl Open":  `C:\Program Files\perl.exe -w %1 %*`,
		".old Open": `"C:\gone.exe" "%1" %*`,
		".via Open": `cmd.exe /c x "%1" %*`,
		".ps1 Run":  `notepad.exe "%1"`,
	}
)

const throughCmd = `"W:\w\System32\cmd.exe" /d /e:on /v:off /s /c `

func TestCommandLines(t *testing.T) {
	old := func(path, text string, before ...string) Request {
		return Request{Path: path, Args: append(before, words.SplitArgs(text)...), OldArgs: text}
	}
	for _, test := range []struct {
		Request
		want string
	}{
		{Request{Path: `C:/a b/p.exe`, Args: []string{"1", "", "a b", `q"`, `dir\`, `a dir\`, `\"`, "%x%&"}}, `"C:\a b\p.exe" 1 "" "a b" "q\"" dir\ "a dir\\" "\\\"" %x%&`},
		{Request{Path: `C:\a b\p`}, `"C:\a b\p.exe"`},
		{Request{Path: `C:\bare`}, `"C:\bare"`},
		{old(`C:\bare`, `"a  b" c\"`), `"C:\bare" "a  b" c\"`},
		{old(`C:\bare`, `"a  b"`, `C:\the job.exe`), `"C:\bare" "C:\the job.exe" "a  b"`},
		{Request{Path: `C:\bare`, Args: []string{"other words"}, OldArgs: "x"}, `"C:\bare" "other words"`},

		{Request{Path: `C:\s.bat`, Args: []string{"1", `C:\x`, "-f", ""}}, throughCmd + `""C:\s.bat" 1 C:\x -f """`},
		{Request{Path: `C:\s.bat . `, Args: []string{"a&b", `"&calc`, "^", "k=v"}}, throughCmd + `""C:\s.bat" "a&b" """&calc" "^" "k=v""`},
		{Request{Path: `C:\5%.CMD`, Args: []string{"%OS%"}}, throughCmd + `""C:\5%KUNTUR_PC%.CMD" "%KUNTUR_PC%OS%KUNTUR_PC%""`},
		{old(`C:\s.bat`, `"a&b" k=v`), throughCmd + `""C:\s.bat" "a&b" k=v"`},
		{old(`C:\s.bat`, `"a b" >x`), throughCmd + `""C:\s.bat" "a b" ">x""`},
		{Request{Path: `C:\s.bat`, Rules: Rules{NoScripts: true}}, throughCmd + `""C:\s.bat""`},

		{Request{Path: `C:\s.ps1`, Args: []string{"$x; y"}}, `"P:\bin\pwsh.exe" -NoProfile -NonInteractive -ExecutionPolicy Bypass -File C:\s.ps1 "$x; y"`},
		{Request{Path: `C:\s.ps1`, Rules: Rules{Verbs: map[string]string{".ps1": "Run"}}}, `"W:\w\notepad.exe" "C:\s.ps1"`},
		{Request{Path: `C:\s.py`, Args: []string{"%1 %*", "%Path%"}}, `"L:\local\py.exe" "C:\s.py" "%1 %*" %Path%`},
		{Request{Path: `C:\s.js`}, `"W:\w\System32\cscript.exe" //nologo "C:\s.js"`},
		{Request{Path: `C:\s.pl`, Args: []string{"1"}}, `"C:\Program Files\perl.exe" -w "C:\s.pl" 1`},
	} {
		test.Env = someEnv
		got, err := For(test.Request, someMachine)
		if err != nil || got.Line != test.want || !strings.HasPrefix(got.Line, `"`+got.Path+`"`) {
			t.Errorf("%s %q: got %s running %s, %v; want %s", test.Path, test.Args, got.Path, got.Line, err, test.want)
		}
	}
}

func TestWhatCannotRunSaysWhy(t *testing.T) {
	for want, request := range map[string]Request{
		"does not exist":                      {Path: `C:\missing`},
		"it is a Linux program":               {Path: `C:\linux.exe`},
		"it is not a Windows program; use":    {Path: `C:\text.exe`},
		"program, and Windows does not read":  {Path: `C:\script`},
		"(OPEN_VERB_FOR_SH_FILES), and":       {Path: `C:\s.sh`},
		"no command for the verb Open of .rb": {Path: `C:\s.rb`},
		"no command for the verb Go of .py":   {Path: `C:\s.py`, Rules: Rules{Verbs: map[string]string{".py": "Go"}}},
		"taken for a viewer":                  {Path: `C:\s.txt`},
		"no %* for arguments":                 {Path: `C:\s.ps1`, Args: []string{"1"}, Rules: Rules{Verbs: map[string]string{".ps1": "Run"}}},
		"whose program is missing":            {Path: `C:\s.old`},
		"would take arguments for commands":   {Path: `C:\s.via`},
		"ALLOW_SCRIPTS_TO_RUN_AS_EXECUTABLES": {Path: `C:\s.ps1`, Rules: Rules{NoScripts: true}},
		"a line end":                          {Path: `C:\s.bat`, Args: []string{"a\nb"}},
		"NUL":                                 {Path: `C:\bare`, Args: []string{"a\x00b"}},
		"cmd.exe takes 8191":                  {Path: `C:\s.bat`, Args: []string{strings.Repeat("x", 8191)}},
		"has 32767 characters":                {Path: `C:\bare`, Args: []string{strings.Repeat("x", 32757)}},
	} {
		request.Env = someEnv
		if _, err := For(request, someMachine); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", request.Path, err, want)
		}
	}
}

// The examples are those of Microsoft's "Parsing C command-line arguments".
func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		`"a b c" d e`:      {"a b c", "d", "e"},
		`"ab\"c" "\\" d`:   {`ab"c`, `\`, "d"},
		`a\\\b d"e f"g h`:  {`a\\\b`, "de fg", "h"},
		`a\\\"b c d`:       {`a\"b`, "c", "d"},
		`a\\\\"b c" d e`:   {`a\\b c`, "d", "e"},
		`a"b"" c d`:        {`ab" c d`},
		" \t" + `"" x  "y`: {"", "x", "y"},
	} {
		if got := split(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func hardArguments() *rapid.Generator[[]string] {
	piece := rapid.SampledFrom([]string{"a", "é", " ", "\t", `"`, `\`, "%", "OS", "%OS%", "!", "^", "&", "|", "<", ">", "(", ")", ",", ";", "=", "'"})
	return rapid.SliceOfN(rapid.Map(rapid.SliceOfN(piece, 0, 8), func(pieces []string) string { return strings.Join(pieces, "") }), 0, 5)
}

func TestAProgramReadsItsArgumentsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := hardArguments().Draw(t, "args")
		command, err := For(Request{Path: `C:\bare`, Args: args}, someMachine)
		if got := split(command.Line)[1:]; err != nil || !slices.Equal(got, args) {
			t.Fatalf("%s gives %q, %v", command.Line, got, err)
		}
	})
}

func TestCmdFindsNoCommandInABatchFilesArguments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		request := Request{Path: `C:\s.bat`, Args: hardArguments().Draw(t, "args"), Env: append([]string{"OS=&"}, someEnv...)}
		want := request.Args
		if rapid.Bool().Draw(t, "old syntax") {
			request.OldArgs = strings.TrimSpace(strings.Join(request.Args, " "))
			request.Args, want = words.SplitArgs(request.OldArgs), split(request.OldArgs)
		}
		command, err := For(request, someMachine)
		if err != nil {
			t.Fatal(err)
		}
		line := expand(strings.TrimSuffix(strings.TrimPrefix(command.Line, throughCmd+`"`), `"`), command.Env)
		if got := split(line)[1:]; !inert(line) || !slices.Equal(got, want) {
			t.Fatalf("%s gives %q", line, got)
		}
	})
}

func TestEnvironment(t *testing.T) {
	starters := []string{`SYSTEMROOT=W:`, `PATH=W:\bin`, "PATHEXT=.EXE", `USERPROFILE=U:`, "SECRET=1"}
	for _, test := range []struct {
		own      string
		sameUser bool
		want     string
	}{
		{"", true, `Path=W:\bin PATHEXT=.EXE SystemRoot=W: USERPROFILE=U:`},
		{`b=1 path=X: B=2 a_=3 =C:=C:\ =D:=D:\`, true, `=C:=C:\ =D:=D:\ a_=3 B=2 path=X: PATHEXT=.EXE SystemRoot=W: USERPROFILE=U:`},
		{"PATH=/usr/bin:/bin", false, `Path=W:\bin PATHEXT=.EXE SystemRoot=W:`},
		{"_CONDOR_SCRATCH_DIR=S: appdata=A:", false, `appdata=A: LOCALAPPDATA=S: Path=W:\bin PATHEXT=.EXE SystemRoot=W: USERPROFILE=S: _CONDOR_SCRATCH_DIR=S:`},
	} {
		if got := strings.Join(Environment(strings.Fields(test.own), Essentials(starters, test.sameUser)), " "); got != test.want {
			t.Errorf("%s: got %s, want %s", test.own, got, test.want)
		}
	}
}

func TestVerbKnob(t *testing.T) {
	for name, want := range map[string]string{"Open_Verb_For_JS_Files": ".js", "OPEN_VERB_FOR__FILES": "", "OPEN_VERB_FOR_JS": "", "LOG_FILES": ""} {
		if got, ok := VerbKnob(name); ok != (want != "") || ok && got != want {
			t.Errorf("%s: got %q, %v", name, got, ok)
		}
	}
}
