package testpool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// Scripts returns the parameters to run the scripts in dir, with Kuntur's commands on PATH and no configuration.
// Besides testscript's own commands, they have these:
//
//	pool [KNOB=VALUE...]     Begins a script that needs daemons: 4 cores, 8 GiB, and its *.sh files made executable.
//	                         It starts nothing; a submit or `kuntur up` does.
//	unprivileged             From here on, Kuntur's commands run as an ordinary user who owns $WORK, even under root.
//	stock [LINE...]          Both of those for HTCondor's own clients, which are then in $STOCK, with python. It starts a pool
//	                         from a configuration file that has the lines. See [Stock].
//	stock-alone              The same with no file, and no pool yet.
//	need root|PROGRAM...     See [Need].
//	await SHELL [LINE...]    Repeats a shell command until it succeeds and, if lines are given, prints just those.
//	lines LINE...            The last command printed just these lines. For no output, give one empty line.
//	events LOG [JOB]         Prints a log's event codes; see [Events].
//	kill-daemon NAME...      See [Pool.Kill].
//	running NAME...          Prints how many of the pool's processes have one of these names.
//	await-none NAME...       Waits until none has.
func Scripts(_ *testing.T, dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			p := open(env.T().(testing.TB), env.WorkDir)
			env.Vars, env.Values[poolKey{}] = append(env.Vars, p.Env...), p
			env.Defer(p.close)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"pool":         command(0, script.configure),
			"unprivileged": command(0, script.dropRoot),
			"stock":        command(0, script.stock),
			"stock-alone":  command(0, script.offerStock),
			"need":         command(1, func(s script, args []string) error { Need(s.t, args...); return nil }),
			"await":        command(1, script.await),
			"lines":        command(1, script.printed),
			"events":       command(1, script.events),
			"kill-daemon":  command(1, script.kill),
			"running":      command(1, script.count),
			"await-none":   command(1, script.awaitNone),
		},
	}
}

type poolKey struct{}

// A script is a running script and its pool.
type script struct {
	*Pool
	ts *testscript.TestScript
}

func command(leastArgs int, run func(script, []string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command takes at least %d arguments, and no !", leastArgs)
		}
		ts.Check(run(script{ts.Value(poolKey{}).(*Pool), ts}, args))
	}
}

func (s script) configure(settings []string) error {
	needDaemons(s.t)
	for _, variable := range rig.Knobs(settings) {
		name, value, _ := strings.Cut(variable, "=")
		s.ts.Setenv(name, value)
	}
	return filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".sh") {
			return os.Chmod(path, 0o755)
		}
		return err
	})
}

// nobody is the user and the group that root hands a script to.
const nobody = 65534

// dropRoot puts a stand-in for each command on PATH, which changes user and runs the real one.
func (s script) dropRoot([]string) error {
	if !has(Root) {
		return nil
	}
	Need(s.t, "setpriv")
	standIns := filepath.Join(s.Dir, ".unprivileged")
	names, err := os.ReadDir(binDir)
	err = errors.Join(err, os.Mkdir(standIns, 0o755), os.Chmod(filepath.Dir(s.Dir), 0o755))
	for _, name := range names {
		err = errors.Join(err, writeProgram(filepath.Join(standIns, name.Name()), standIn(filepath.Join(binDir, name.Name()))))
	}
	s.ts.Setenv("PATH", standIns+string(os.PathListSeparator)+s.ts.Getenv("PATH"))
	return errors.Join(err, s.ts.Exec("chown", "-R", fmt.Sprintf("%d:%[1]d", nobody), s.Dir))
}

func (s script) await(args []string) error {
	var err error
	rig.Eventually(func() bool {
		if err = s.ts.Exec("sh", "-c", args[0]); err == nil && len(args) > 1 {
			err = s.printed(args[1:])
		}
		return err == nil
	})
	if err != nil {
		return fmt.Errorf("still, after %v: %w", Patience, err)
	}
	return nil
}

func (s script) printed(lines []string) error {
	got, want := strings.TrimSuffix(s.ts.ReadFile("stdout"), "\n"), strings.Join(lines, "\n")
	if got != want {
		return fmt.Errorf("the output is\n%s\nand should be\n%s", got, want)
	}
	return nil
}

func (s script) events(args []string) error {
	codes, err := Events(s.ts.MkAbs(args[0]), strings.Join(args[1:], ""))
	fmt.Fprintln(s.ts.Stdout(), codes)
	return err
}

func (s script) count(args []string) error {
	_, err := fmt.Fprintln(s.ts.Stdout(), s.Running(args...))
	return err
}

func (s script) awaitNone(names []string) error {
	if !rig.Eventually(func() bool { return s.Running(names...) == 0 }) {
		return fmt.Errorf("%d of them still run after %v", s.Running(names...), Patience)
	}
	return nil
}
