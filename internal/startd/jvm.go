package startd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/startd/java"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const javaAbility = "Java"

func (k *knobs) javaAbilities() []ability {
	vm := java.JVM{
		Arguments:         k.words("JAVA_EXTRA_ARGUMENTS", words.SplitArguments, words.SplitArgs),
		ClasspathArgument: cmp.Or(k.Get("JAVA_CLASSPATH_ARGUMENT"), "-classpath"),
		Separator:         cmp.Or(k.Get("JAVA_CLASSPATH_SEPARATOR"), string(filepath.ListSeparator)),
		Classpath:         k.List("JAVA_CLASSPATH_DEFAULT"),
		MaxHeapArgument:   k.Get("JAVA_MAXHEAP_ARGUMENT"),
	}
	a := ability{
		name: javaAbility, programs: []string{"java"}, promises: []string{"HasJava", "JavaVendor", "JavaVersion", "JavaSpecificationVersion"},
		test: func(t trial) (proof, error) { return testJVM(t, vm) },
	}
	if named := k.Get("JAVA"); named != "" {
		a.programs, a.expected = []string{named}, true
	} else if home := os.Getenv("JAVA_HOME"); home != "" {
		a.programs = []string{filepath.Join(home, "bin", "java"), "java"}
	}
	return []ability{a}
}

// testJVM runs a program as a job's is run.
func testJVM(t trial, vm java.JVM) (proof, error) {
	const smallSlotMB = 128
	vm.Path = t.program
	program := javaProgramIn(t.dir)
	program.Arguments, program.MemoryMB = java.ProbeArguments(), smallSlotMB
	command, err := vm.Command(program)
	if err == nil {
		_, err = t.write(transfer.JavaLauncherName, java.Jar())
	}
	if err != nil {
		return proof{}, err
	}
	t.variables = command.Environment(t.variables)
	printed, err := t.run(command.Argv[1:]...)
	if err != nil {
		return proof{}, err
	}
	attributes, err := java.ReadProbe(printed)
	if err != nil {
		return proof{}, fmt.Errorf("%s %w", vm.Path, err)
	}
	var ad job.Changes
	ad.Bool("HasJava", true)
	for _, attribute := range attributes {
		ad.Text(attribute[0], attribute[1])
	}
	return proof{ad: ad.Packed(), facts: vm}, nil
}

func javaProgramIn(dir string) java.Program {
	return java.Program{Scratch: dir, Launcher: filepath.Join(dir, transfer.JavaLauncherName), Outcome: filepath.Join(dir, transfer.JavaOutcomeName)}
}

// A javaRun is what the run of a Java job remembers of its launch.
type javaRun struct {
	program java.Program
	memory  limit
	heapMB  int64
}

func cannotExecute(errno syscall.Errno, format string, args ...any) *wire.Failure {
	return &wire.Failure{Code: int32(job.HoldCannotExecute), Subcode: osfile.Errno(errno), Reason: fmt.Sprintf(format, args...)}
}

// inJVM makes the launch of a Java job start the JVM. An error means that this machine has lost its own.
func (r *run) inJVM() (*wire.Failure, error) {
	has, stage, launch := job.Attributes{My: r.Job, Target: r.Slot}, r.setup.stage, r.setup.launch
	if has.Int("JobUniverse") != job.Java {
		return nil, nil
	}
	proved := proofs[java.JVM](r.link.startd)
	if len(proved) == 0 {
		return r.lacksJVM()
	}
	wrapper, argv := launch.Argv[:0], launch.Argv
	if r.setup.wrapper != "" {
		wrapper, argv = argv[:1], argv[1:]
	}
	memory := r.link.tuned().enforce.limitsOf(r.Job, r.Slot, r.link.personal()).memory
	locate := func(file string) string {
		switch {
		case r.inPlace():
			return transfer.Resolve(launch.Dir, file)
		case job.IsURL(file):
			return job.URL(file).FileName()
		}
		item := paths.StyleOf(has.Text("Iwd")).Slashed(file)
		return filepath.FromSlash(transfer.NameInSandbox(stage.Plan, transfer.Entry{Item: item}))
	}
	program := javaProgramIn(stage.Scratch)
	program.Arguments, program.MemoryMB = argv[1:], memory.kb/1024
	if has.Text("Cmd") != "java" {
		program.Executable = argv[0]
	} else if input := has.Text("JavaExecutable"); input != "" {
		program.Executable = locate(input)
	}
	for _, jar := range strings.FieldsFunc(has.Text("JarFiles"), func(r rune) bool { return strings.ContainsRune(", \t", r) }) {
		program.Jars = append(program.Jars, locate(jar))
	}
	var unreadable error
	program.VMArguments, unreadable = has.Words("JavaVMArguments", "JavaVMArgs")
	command, err := proved[0].Command(program)
	if err = cmp.Or(unreadable, err); err != nil {
		return cannotExecute(syscall.EINVAL, "%v", err), nil
	}
	launch.Argv, launch.Env = slices.Concat(wrapper, command.Argv), command.Environment(launch.Env)
	launch.Path, r.java = launch.Argv[0], &javaRun{program: program, memory: memory, heapMB: command.HeapMB}
	return nil, nil
}

// lacksJVM ends the run of a Java job that has come to a machine without one. If the job would only come again, it is held.
func (r *run) lacksJVM() (*wire.Failure, error) {
	if !r.earns("HasJava") {
		return cannotExecute(syscall.ENOENT, "this machine has no Java that works, though its STARTD_ATTRS advertises HasJava"), nil
	} else if !r.keptAwayWithout("HasJava") {
		return cannotExecute(syscall.ENOENT, "this machine has no Java that works, and the job's Requirements do not ask for TARGET.HasJava"), nil
	}
	return nil, errors.New("this machine's Java has stopped working since the job was matched")
}

// armLauncher comes before each start of the program.
func (r *run) armLauncher() error {
	if r.java == nil {
		return nil
	}
	write := func(path string, content []byte) error { return r.link.writeAs(r.asked, r.as.Account, path, content) }
	return cmp.Or(write(r.java.program.Launcher, java.Jar()), write(r.java.program.Outcome, []byte(java.Unstarted)))
}

// judgeJava corrects the result by what the launcher has written down. An error means that the JVM is broken, and the job not to blame.
func (r *run) judgeJava(finished *wire.Finished) error {
	j := r.java
	if j == nil || finished.Exit == nil && finished.Failure.GetCode() != int32(job.HoldCannotExecute) {
		return nil
	}
	exit, outcome := finished.Exit, java.ReadOutcome(r.link.readEnd(r.asked, r.as.Account, j.program.Outcome, java.MaxOutcome))
	thrown := outcome.Exception
	crashed := exit.GetBySignal() && slices.Contains([]syscall.Signal{syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL}, syscall.Signal(exit.Code))
	if exit == nil || !outcome.Started || crashed || thrown != nil && thrown.BlamesJVM() {
		if err := r.link.doubt(r.asked, javaAbility); err != nil {
			finished.Exit, finished.Failure = nil, nil
			return err
		}
	}
	switch {
	case exit == nil:
	case !outcome.Started:
		finished.Exit, finished.Failure = nil, r.refusedByJVM(exit)
	case thrown == nil:
	case thrown.FilledHeap() && j.heapMB > 0:
		finished.Exit, finished.Failure = nil, &wire.Failure{Code: int32(job.HoldOutOfResources), Subcode: overMemory, Reason: fmt.Sprintf(
			"the job ran out of memory: it threw %s with a heap of %d MB, and %s", thrown.Name(), j.heapMB, j.memory.advice("Memory", j.memory.kb, 1024))}
	default:
		// HTCondor reports an exception as this signal, and policies rely on it.
		exit.BySignal, exit.Code = true, int32(syscall.SIGTERM)
		exit.Exception = &wire.Exception{Name: thrown.Name(), Type: thrown.Type(), Hierarchy: thrown.Hierarchy(), Message: thrown.Message}
	}
	return nil
}

// refusedByJVM explains a JVM that passes its self-test, and yet did not get as far as the job's class.
func (r *run) refusedByJVM(exit *wire.Exit) *wire.Failure {
	const mostQuoted = 400
	suspect, complaint := "its environment and its request_memory", ""
	if options := r.java.program.VMArguments; len(options) > 0 {
		suspect = fmt.Sprintf("its java_vm_args (%.300s)", words.JoinArguments(options))
	}
	// The JVM complains of some things on standard output.
	for _, stream := range slices.Compact([]string{r.setup.launch.Stderr, r.setup.launch.Stdout}) {
		if stream != os.DevNull {
			complaint += " " + r.link.readEnd(r.asked, r.as.Account, stream, mostQuoted)
		}
	}
	if complaint = oneLine(complaint); complaint == "" {
		complaint = "To see what it says, give the job an output and an error file"
	} else {
		complaint = "It said: " + complaint
	}
	ended := fmt.Sprint("exited with status ", exit.Code)
	if exit.BySignal {
		ended = fmt.Sprint("was killed by signal ", exit.Code)
	}
	return cannotExecute(syscall.EINVAL, "the JVM %s before it loaded the job's class. It passes its self-test, so check %s. %s", ended, suspect, complaint)
}
