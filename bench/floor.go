//go:build linux

package main

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
	"github.com/kuntur-htc/kuntur/internal/startd/scratch"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// floor does for each short job what any batch system of this kind must, and nothing else: no queue, no log, no matching.
var floor = system{name: results.Floor, about: "the same processes, four at a time, with no scheduler", run: runFloor}

// floorAds stand for a job's two ad files. They are as long as Kuntur's; HTCondor's are longer.
var floorAds = map[string][]byte{transfer.JobAdName: bytes.Repeat([]byte{'j'}, 2000), transfer.MachineAdName: bytes.Repeat([]byte{'m'}, 2800)}

func runFloor(h *heat, e event) error {
	const slots = 4
	if e.name != shortJob.Name {
		return errNotEntered
	}
	// Kuntur's placing of directories spares ext4 much work, so a floor without it would be too easy to reach.
	jobs, dirs := h.size.of(e), scratch.New(h.ctx, h.path("execute"), nil, nil)
	settle()
	err := h.timed(shortJob, jobs, func() error {
		group, ctx := errgroup.WithContext(h.ctx)
		group.SetLimit(slots)
		for job := 0; job < jobs && ctx.Err() == nil; job++ {
			group.Go(func() error { return bareJob(job, dirs, h.path(outputName(job))) })
		}
		return group.Wait()
	})
	return cmp.Or(err, checkOutputs(h.dir, jobs))
}

func bareJob(job int, dirs *scratch.Dirs, outputPath string) (err error) {
	dir, err := dirs.Make()
	if err != nil {
		return err
	}
	defer func() {
		for name := range floorAds {
			err = cmp.Or(err, syscall.Unlink(filepath.Join(dir, name)))
		}
		err = cmp.Or(err, syscall.Rmdir(dir))
	}()
	for name, ad := range floorAds {
		if err := transfer.WriteAd(filepath.Join(dir, name), ad); err != nil {
			return err
		}
	}
	output, err := os.Create(outputPath)
	if err != nil {
		return err
	}
	command := exec.Command("/bin/echo", strconv.Itoa(job))
	// Like a job, it inherits no variables. A locale among them would give it more to load.
	command.Dir, command.Env, command.Stdout = dir, []string{"TMPDIR=" + dir}, output
	return cmp.Or(command.Run(), output.Sync(), output.Close())
}
