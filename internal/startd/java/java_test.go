package java

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	unix    = JVM{Path: "java", ClasspathArgument: "-cp", Separator: ":", Classpath: []string{"."}, MaxHeapArgument: "-Xmx"}
	windows = JVM{Path: "java", ClasspathArgument: "-cp", Separator: ";", Classpath: []string{"."}, MaxHeapArgument: "-Xmx"}
)

func TestCommand(t *testing.T) {
	site := unix
	site.Arguments = []string{"-server"}
	for _, test := range []struct {
		vm      JVM
		program Program
		want    string // between the temporary directory and the launcher, or the start of an error
	}{
		{unix, Program{Executable: "M.class", MemoryMB: 1024}, "-Xmx832m -cp l.jar:."},
		{site, Program{Executable: "a.jar", Jars: []string{"b.jar", "a.jar"}, VMArguments: []string{"-ea"}, MemoryMB: 128}, "-Xmx64m -server -ea -cp l.jar:.:a.jar:b.jar"},
		{unix, Program{VMArguments: []string{"-Xms2g"}, MemoryMB: 1024}, "-Xms2g -cp l.jar:."},
		{unix, Program{VMArguments: []string{"-XX:MaxRAMPercentage=50"}, MemoryMB: 1024}, "-XX:MaxRAMPercentage=50 -cp l.jar:."},
		{unix, Program{Executable: "/w/out/org/M.class"}, "-cp l.jar:.:/w/out/"},
		{unix, Program{Executable: "/w/Other.class"}, "-cp l.jar:.:/w/"},
		{unix, Program{Executable: "org/M.class"}, "-cp l.jar:."},
		{unix, Program{Executable: "/M.class"}, "-cp l.jar:.:/"},
		{unix, Program{Jars: []string{"a:b.jar"}}, "a:b.jar cannot be on Java's class path"},
		{windows, Program{Executable: `U:\org\M.class`, Jars: []string{`C:\a.jar`}}, `-cp l.jar;.;U:\;C:\a.jar`},
	} {
		test.program.Launcher, test.program.Outcome, test.program.Scratch, test.program.Arguments = "l.jar", "o", "s", []string{"org.M", "-x"}
		command, err := test.vm.Command(test.program)
		if got := strings.Join(command.Argv, " "); err == nil && got != "java -Djava.io.tmpdir=s "+test.want+" kuntur.Launcher o org.M -x" ||
			err != nil && !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%+v: got %q and %v; want %q", test.program, got, err, test.want)
		}
	}
	if _, err := unix.Command(Program{}); err == nil {
		t.Error("a job with no main class is given a command")
	}
}

func TestAnyOutcomeCanBeRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"started\n", "started\nthrown ", Unstarted, " ", "\n", "a.B", "\xff"})).Draw(t, "parts"), "")
		outcome := ReadOutcome(text)
		if outcome.Started == (text == Unstarted) {
			t.Errorf("started is %v", outcome.Started)
		}
		if e := outcome.Exception; e != nil && (!strings.HasSuffix(e.Hierarchy(), e.Name()+" ") || strings.Contains(e.Message, "\n")) {
			t.Errorf("the exception is %+v", e)
		}
	})
}

func TestReadProbe(t *testing.T) {
	got, err := ReadProbe("[warning] noise\r\njava.vendor=A, Inc.\r\njava.version=1.8.0_402\r\njava.specification.version=1.8\r\n")
	if want := [][2]string{{"JavaVendor", "A, Inc."}, {"JavaVersion", "1.8.0_402"}, {"JavaSpecificationVersion", "1.8"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v; want %q", got, err, want)
	}
	if _, err := ReadProbe("java.vendor=A\n"); err == nil {
		t.Error("a program that prints no version passes")
	}
}

func TestJarHasTheSourcesCompiledForJava8(t *testing.T) {
	const java8 = 52
	archive, err := zip.NewReader(bytes.NewReader(Jar()), int64(len(Jar())))
	if err != nil {
		t.Fatal(err)
	}
	sources, _ := filepath.Glob("kuntur/*.java")
	committed := map[string][]byte{}
	for _, source := range sources {
		name := strings.TrimSuffix(filepath.ToSlash(source), ".java") + ".class"
		if committed[name], err = fs.ReadFile(archive, name); err != nil || committed[name][7] != java8 {
			t.Fatalf("%s is not there for Java 8: %v", name, err)
		}
	}
	// Other compilers may choose other bytes.
	if version, _ := exec.CommandContext(t.Context(), "javac", "-version").Output(); !bytes.HasPrefix(version, []byte("javac 17.")) {
		if os.Getenv("CI") == "true" {
			t.Fatalf("this test needs javac 17, and has %q", version)
		}
		t.Skip("this test needs javac 17")
	}
	dir := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "javac", append([]string{"--release", "8", "-g:source,lines", "-d", dir}, sources...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	compiled, _ := fs.Glob(os.DirFS(dir), "kuntur/*")
	for _, name := range compiled {
		if fresh, _ := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(fresh, committed[name]) {
			t.Errorf("%s is out of date; run go generate", name)
		}
	}
}
