package cmdline

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const echoVariable = "KUNTUR_TEST_ECHO"

func TestMain(m *testing.M) {
	if os.Getenv(echoVariable) != "" {
		_ = json.NewEncoder(os.Stdout).Encode(os.Args[1:]) // the parent notices
		return
	}
	m.Run()
}

func echoed(t *testing.T, path string, args []string) (got []string) {
	t.Helper()
	command := exec.Command(path, args...)
	command.Env = append(os.Environ(), echoVariable+"=1")
	Adapt(command, Rules{})
	output, err := command.Output()
	if err := errors.Join(err, json.Unmarshal(output, &got)); err != nil {
		t.Fatalf("%q: %v: %s", args, err, output)
	}
	return got
}

func script(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

var hard = []string{"plain", "", "a b", "a&b", "|", "<in", ">out", "^", "a^^b", "(x)", "%", "100%", "%OS%", "%1", "!OS!", "k=v,w;x", `dir\`, `a dir\`, "é€"}

func TestArgumentsReachAProgram(t *testing.T) {
	args := append([]string{`"`, `\"`, `say "a & b"`, "two\nlines"}, hard...)
	if got := echoed(t, os.Args[0], args); !slices.Equal(got, args) {
		t.Errorf("got %q, want %q", got, args)
	}
}

func TestAProcessWithNoConsoleOpensNoWindow(t *testing.T) {
	_, _, _ = windows.NewLazySystemDLL("kernel32").NewProc("FreeConsole").Call() // it may have had none
	command := exec.Command(os.Args[0])
	if Adapt(command, Rules{}); command.SysProcAttr.CreationFlags&windows.CREATE_NO_WINDOW == 0 {
		t.Errorf("its flags are %#x", command.SysProcAttr.CreationFlags)
	}
}

func TestArgumentsPassThroughABatchFile(t *testing.T) {
	self, _ := os.Executable()
	batch := script(t, "pass on & (more).bat", `@"`+self+`" %*`+"\r\n")
	if got := echoed(t, batch, hard); !slices.Equal(got, hard) {
		t.Errorf("got %q, want %q", got, hard)
	}
}

func TestABatchFileGivesItsStatusAndObeysNoArgument(t *testing.T) {
	command := exec.Command(script(t, "s.cmd", "@echo %1\r\n@exit /b 7\r\n"), `"&echo obeyed&"`)
	Adapt(command, Rules{})
	output, err := command.Output()
	if got := strings.TrimSpace(string(output)); command.ProcessState.ExitCode() != 7 || got != `"""&echo obeyed&"""` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestARegisteredTypeRuns(t *testing.T) {
	self, _ := os.Executable()
	for _, entry := range [][2]string{
		{`.kunturtest`, "KunturTest"}, {`KunturTest`, ""}, {`KunturTest\shell`, ""}, {`KunturTest\shell\open`, ""},
		{`KunturTest\shell\open\command`, `"` + self + `" -x "%1" %*`},
	} {
		key, _, err := registry.CreateKey(registry.CLASSES_ROOT, entry[0], registry.SET_VALUE)
		if err != nil {
			t.Skip("registering a file type takes an administrator:", err)
		}
		t.Cleanup(func() { _ = registry.DeleteKey(registry.CLASSES_ROOT, entry[0]) })
		if err := errors.Join(key.SetStringValue("", entry[1]), key.Close()); err != nil {
			t.Fatal(err)
		}
	}
	path := script(t, "a script.kunturtest", "text")
	if got, want := echoed(t, path, hard), append([]string{"-x", path}, hard...); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
