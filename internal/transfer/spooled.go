package transfer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// SpooledExecutable returns the schedd's copy of a job's executable, or "" if it has none or Cmd has been edited since.
func SpooledExecutable(has job.Attributes) string {
	if copied := has.Text("SpooledExecutable"); copied != "" && has.Text("SUBMIT_Cmd") == has.Text("Cmd") {
		return paths.StyleOf(copied).Slashed(copied)
	}
	return ""
}

// Confined returns a plan whose outputs land in one directory, under their names in the sandbox.
func Confined(plan *wire.TransferPlan, dir string) *wire.TransferPlan {
	confined := &wire.TransferPlan{Job: plan.Job, Iwd: dir, Listed: plan.Listed, Outputs: plan.Outputs, PreservePaths: plan.PreservePaths}
	confined.Stdout, confined.Stderr = StdoutName, StderrName
	return confined
}

// RemapsInSpool returns the rules that a plan needs once its job has a directory in the spool: those that decide
// which outputs go to URLs, and under what names. The others are for whoever fetches from there.
func RemapsInSpool(plan *wire.TransferPlan, dir string) map[string]string {
	if !plan.Urls.GetUploads() {
		return nil
	}
	rules := map[string]string{}
	for from := range plan.Remaps {
		to := remap(plan.Remaps, from, true)
		if !job.IsURL(to) && (!job.IsURL(plan.OutputBase) || styleOf(plan).Rooted(to)) {
			to = path.Join(dir, path.Clean("/"+from)) // with no rule, it might go to the URL of a directory above it
		}
		rules[from] = to
	}
	return rules
}

// SendLanded sends on those of a job's outputs that have landed in its directory, with no remaps, under
// the names that they had in the sandbox. IsInput tells the files that were there before the job.
func SendLanded(ctx context.Context, plan *wire.TransferPlan, isInput func(fs.FileInfo) bool, sink Sink) error {
	top, err := os.ReadDir(plan.Iwd)
	if err != nil {
		return cannot("read", plan.Iwd, err)
	}
	// What is left at the top belongs to no item of its own.
	unclaimed := map[string]bool{}
	for _, entry := range top {
		unclaimed[entry.Name()] = !isSystemFile(plan, entry.Name()) && holdsOutput(filepath.Join(plan.Iwd, entry.Name()), plan, isInput)
	}
	items, contents := streams(plan), ""
	for _, item := range plan.Outputs {
		if _, absent := os.Lstat(filepath.Join(plan.Iwd, arrival(plan, item))); absent != nil && strings.Contains(item, `\`) {
			item = paths.Windows.Slashed(item) // as a worker on Windows has read it
		}
		if name := arrival(plan, item); name == "." {
			contents = cmp.Or(contents, item)
		} else {
			items, unclaimed[name] = append(items, item), false
		}
	}
	for _, entry := range top {
		if !plan.Listed && unclaimed[entry.Name()] && !entry.IsDir() {
			items = append(items, entry.Name())
		}
	}
	s := sender{sink: sink}
	for _, item := range items {
		file := filepath.Join(plan.Iwd, arrival(plan, item))
		if _, absent := os.Lstat(file); !errors.Is(absent, fs.ErrNotExist) { // the job's state says why one is
			err = cmp.Or(err, s.send(ctx, file, Entry{Item: item}, nil))
		}
	}
	if contents != "" {
		s.skip = func(entry Entry) bool {
			if path.Dir(entry.Below) == "." {
				return !unclaimed[entry.Below]
			}
			return !holdsOutput(filepath.Join(plan.Iwd, entry.Below), plan, isInput)
		}
		err = cmp.Or(err, s.send(ctx, plan.Iwd, Entry{Item: contents}, nil))
	}
	return err
}

// holdsOutput reports whether a path is anything but an input as it was spooled.
func holdsOutput(name string, plan *wire.TransferPlan, isInput func(fs.FileInfo) bool) (found bool) {
	files := 0
	_ = filepath.WalkDir(name, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			files++
			if found = err != nil; !found { // whoever sends it will meet the same error
				info, err := entry.Info()
				found = err != nil || !isInput(info)
			}
		}
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found || files == 0 && !slices.Contains(plan.Inputs, filepath.Base(name))
}
