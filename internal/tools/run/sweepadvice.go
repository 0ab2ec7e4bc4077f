package run

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// warnOfUnmade names an output that a job which succeeded did not make. Nothing else looks for it where files are shared.
func (b *batch) warnOfUnmade(out io.Writer, result outcome) {
	if b.sweep == nil || b.sweep.Outputs == nil {
		return
	}
	if _, elsewhere := b.sweep.Given("initialdir", "initial_dir", "job_iwd", "output_directory", "output_destination", "transfer_output_remaps"); elsewhere {
		return
	}
	failed := map[int]bool{}
	for _, ad := range result.failed {
		failed[idOf(ad).Proc] = true
	}
	missing := func(name string) bool {
		_, err := os.Lstat(name)
		return errors.Is(err, fs.ErrNotExist) && !job.IsURL(name)
	}
	jobAt := b.sweep.Jobs()
	for n, ending := range b.sweep.ended {
		if ending == nil || failed[n] {
			continue
		}
		outputs := jobAt(n).Outputs
		if at := slices.IndexFunc(outputs, missing); at >= 0 {
			fmt.Fprintf(out, "warning: %s succeeded without making its --output %s; on a machine that does not share your files, it would be held\n",
				b.subject(job.ID{Cluster: b.sweep.cluster, Proc: n}), why.Quote(outputs[at]))
			return
		}
	}
}

// adviseOnFiles says what to add if a job failed where it had only the files that were named.
func (p *printer) adviseOnFiles(out io.Writer, has job.Attributes) (advised bool) {
	domain := has.Text("MachineAttrFileSystemDomain0")
	if job.Status(has.Int("JobStatus")) != job.Completed || domain == "" || strings.EqualFold(domain, has.Text("FileSystemDomain")) {
		return false
	}
	_, machine, _ := strings.Cut(has.Text("LastRemoteHost"), "@")
	fmt.Fprintf(out, "  It ran on %s, which does not share your files.\n", why.Printable(machine))
	if flags := p.missingInputs(has.ID().Proc); flags != nil {
		fmt.Fprintf(out, "  To send them there, add %s; name its results with --output.\n", strings.Join(flags, " "))
	} else {
		fmt.Fprintln(out, "  Name each file that it reads with --input, and each that it writes with --output; a program from PATH must be installed there.")
	}
	return true
}

// missingInputs returns the flags for the words of a job's command that name files here, but were not sent.
func (p *printer) missingInputs(n int) (flags []string) {
	words := p.Command[1:]
	if p.Shell {
		words = strings.FieldsFunc(strings.Join(p.Command, " "), func(r rune) bool { return strings.ContainsRune(" \t\n<>|;&'\"()", r) })
	}
	if p.Items.Lists() > 0 && !slices.ContainsFunc(p.Command, sweep.HasPlaceholder) {
		words = append(slices.Clip(words), "{}")
	}
	named := p.Jobs()(n)
	for _, word := range words {
		trial := *p.Sweep
		trial.Inputs = []string{word}
		name := trial.Jobs()(n).Inputs[0]
		flag := "--input " + why.Quote(word)
		if _, err := os.Stat(name); err == nil && filepath.IsLocal(name) && !slices.Contains(slices.Concat(named.Inputs, named.Outputs), name) && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return flags
}
