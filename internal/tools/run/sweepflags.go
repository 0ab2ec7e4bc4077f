package run

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
)

// sweepFlags are those for a command and its items.
type sweepFlags struct {
	set   *pflag.FlagSet
	sweep sweep.Sweep

	cpus, gpus                 int
	memory                     mebibytes
	maxJobs                    *pflag.Flag // which a DAG has too
	nul, keepOrder, tag, print bool
}

func (f *sweepFlags) declare(maxJobs *pflag.Flag) {
	s := &f.sweep
	f.set, f.maxJobs = newFlagSet(), maxJobs
	f.set.IntVar(&f.cpus, "cpus", 1, "give each job `N` processors")
	f.set.Var(&f.memory, "memory", "give each job this much memory, such as 500M or 2G")
	f.set.IntVar(&f.gpus, "gpus", 0, "give each job `N` GPUs")
	f.set.StringArrayVarP(&s.Inputs, "input", "i", nil, "send `FILE` to a machine that lacks it; takes placeholders, and may be repeated")
	f.set.StringArrayVarP(&s.Outputs, "output", "o", nil, "bring `FILE` back from there; likewise")
	f.set.IntVar(&s.Retries, "retries", 0, "run a job that fails up to `N` more times")
	f.set.AddFlag(maxJobs)
	f.set.StringVar(&s.Name, "name", "", "call the batch `NAME`, and not after its program")
	f.set.BoolVar(&s.Shell, "shell", false, "take the command for a script of sh, with pipes and redirection; items stay text")
	f.set.BoolVarP(&f.nul, "null", "0", false, "items that are read end at a NUL, and not with their line")
	f.set.BoolVarP(&f.keepOrder, "keep-order", "k", false, "print the jobs' output in the order of the items")
	f.set.BoolVar(&f.tag, "tag", false, "start each line of output with its item and a tab")
	f.set.StringVar(&s.Stdout, "stdout", "", "put a job's standard output in `FILE`, such as {.}.out")
	f.set.StringVar(&s.Stderr, "stderr", "", "put its standard error in `FILE`")
	f.set.BoolVar(&f.print, "print-submit", false, "print the equivalent submit file, and run nothing")
}

// commands returns the lines that the flags add to the submit file.
func (f *sweepFlags) commands() (lines []string, _ error) {
	if f.sweep.Retries < 0 {
		return nil, fmt.Errorf("--retries is %d; give 0 or more", f.sweep.Retries)
	}
	maxJobs, _ := strconv.Atoi(f.maxJobs.Value.String())
	for _, number := range []struct {
		flag, command string
		value, least  int
	}{
		{"cpus", "request_cpus", f.cpus, 1}, {"gpus", "request_gpus", f.gpus, 0},
		{"max-jobs", "max_materialize", maxJobs, 0},
	} {
		if number.value < number.least {
			return nil, fmt.Errorf("--%s is %d; give %d or more", number.flag, number.value, number.least)
		} else if number.value > 0 && f.set.Lookup(number.flag).Changed {
			lines = append(lines, fmt.Sprint(number.command, " = ", number.value))
		}
	}
	if f.memory > 0 {
		lines = append(lines, fmt.Sprintf("request_memory = %dMB", f.memory))
	}
	return lines, nil
}

// mebibytes is an amount of memory. As in a submit file, a G or a GB is 1024 M.
type mebibytes int64

func (m *mebibytes) Set(text string) error {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	bytes, err := humanize.ParseBytes(number + "iB")
	if err != nil || bytes == 0 || strings.Contains(text, ",") {
		return errors.New("it takes a size with a unit, such as 500M or 2G")
	}
	*m = mebibytes((bytes-1)>>20 + 1)
	return nil
}

func (m *mebibytes) String() string { return strconv.FormatInt(int64(*m), 10) }
func (*mebibytes) Type() string     { return "SIZE" }
