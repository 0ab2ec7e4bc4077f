//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
	"github.com/kuntur-htc/kuntur/internal/layout"
)

func (c *condor) queue(jobs int) error {
	err := c.describe("executable = /bin/true", "arguments = $(Process)", "requirements = TARGET.HasNothing =?= true", fmt.Sprint("queue ", jobs))
	if err != nil {
		return err
	}
	var cluster, listed string
	before := c.weigh()
	if err := c.timed(submitTime, jobs, func() (err error) { cluster, err = c.submit(); return err }); err != nil {
		return err
	}
	c.rest(5 * time.Second)
	c.recordGrowth(queuedMemory, before, float64(jobs), 0)
	err = c.timed(listTime, jobs, func() (err error) {
		listed, err = c.tool(c.ctx, "condor_q", cluster, "-af", "ClusterId", "ProcId", "JobStatus", "Cmd")
		return err
	})
	if idle := strings.Count(listed, " 1 /bin/true\n"); err != nil || idle != jobs {
		return cmp.Or(err, fmt.Errorf("condor_q lists %d idle jobs of %d", idle, jobs))
	}
	err = c.timed(removeTime, jobs, func() error {
		if _, err := c.tool(c.ctx, "condor_rm", cluster); err != nil {
			return err
		}
		if err := poll(c.ctx, func() (bool, error) { return c.drained(c.ctx, cluster) }); err != nil {
			return err
		}
		return c.wait("log")
	})
	return cmp.Or(err, c.expect(aborted, jobs))
}

func (c *condor) running(jobs int) error {
	if err := c.describe("executable = /bin/sleep", "arguments = 3600", "transfer_executable = false", fmt.Sprint("queue ", jobs)); err != nil {
		return err
	}
	before := c.weigh()
	err := c.timed(fillTime, jobs, func() error {
		if _, err := c.submit(); err != nil {
			return err
		}
		return poll(c.ctx, func() (bool, error) {
			started, err := c.count(executing)
			return started >= jobs, err
		})
	})
	if err != nil {
		return err
	}
	c.rest(3 * time.Second)
	c.recordGrowth(runningMemory, before, float64(jobs)*1024, jobs)
	states, err := c.tool(c.ctx, "condor_q", "-constraint", c.ours(), "-af", "JobStatus")
	if running := strings.Count(states, "2\n"); err == nil && running != jobs {
		return fmt.Errorf("only %d of the %d jobs run at once", running, jobs)
	}
	return err
}

// A weight is what a pool has on this machine.
type weight struct {
	bytes    int64 // the proportional set size of its daemons and their helpers, without the jobs
	sleepers int
	whole    bool // it has the schedd, and all of it could be read
}

func (c *condor) weigh() (w weight) {
	var hidden bool
	for _, p := range c.processes() {
		switch {
		case p.Name == "sleep" || p.Name == "condor_exec.exe":
			w.sleepers++
		case strings.HasPrefix(p.Name, "condor_") || strings.HasPrefix(p.Name, "kuntur"):
			bytes, err := p.ProportionalMemory()
			w.bytes, w.whole, hidden = w.bytes+bytes, w.whole || p.Name == layout.Schedd, hidden || errors.Is(err, fs.ErrPermission)
		}
	}
	w.whole = w.whole && !hidden
	return w
}

func (c *condor) recordGrowth(figure results.Figure, before weight, divisor float64, sleepers int) {
	if after := c.weigh(); before.whole && after.whole && after.sleepers >= sleepers {
		c.record(figure, float64(after.bytes-before.bytes)/divisor)
		return
	}
	c.omitted = append(c.omitted, figure.Name+": it needs the whole pool on this machine, and the right to look at its processes")
}

func (c *condor) files(count int) error {
	const smallBytes, bigBytes = 4 << 10, 512 << 20
	random := rand.NewChaCha8([32]byte{}) // nothing can compress it
	write := func(name string, size int64) error {
		file, err := os.Create(c.path(name))
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, random, size)
		return cmp.Or(err, file.Close())
	}
	err := cmp.Or(write("big", int64(float64(c.size)*bigBytes)), os.Mkdir(c.path("small"), 0o755))
	for i := 0; i < count && err == nil; i++ {
		err = write(filepath.Join("small", strconv.Itoa(i)), smallBytes)
	}
	if err == nil {
		err = c.roundTrip(bigFile, "big")
	}
	if err == nil {
		err = c.roundTrip(smallFiles, "small")
	}
	return err
}

// roundTrip has a job send its input back under another name.
func (c *condor) roundTrip(figure results.Figure, name string) error {
	back := name + ".back"
	err := c.describe("executable = /bin/mv", "arguments = "+name+" "+back, "transfer_input_files = "+name, "transfer_output_files = "+back,
		"should_transfer_files = YES", fmt.Sprintf("request_disk = %dM", 1+int(c.size*2048)), "queue")
	if err != nil {
		return err
	}
	settle()
	c.rest(time.Second)
	if err := cmp.Or(c.timed(figure, 1, c.finish), c.expect(succeeded, 1)); err != nil {
		return err
	}
	return sameFiles(c.path(name), c.path(back))
}

// sameFiles makes sure that two files, or two trees, have the same contents.
func sameFiles(sent, received string) error {
	want, err := checksums(sent)
	if err != nil {
		return err
	}
	got, err := checksums(received)
	if err == nil && !maps.Equal(got, want) {
		err = fmt.Errorf("%s differs from %s", filepath.Base(received), filepath.Base(sent))
	}
	return err
}

func checksums(root string) (map[string]uint32, error) {
	sums := map[string]uint32{}
	return sums, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		sum := crc32.NewIEEE()
		_, err = io.Copy(sum, file)
		sums[strings.TrimPrefix(path, root)] = sum.Sum32()
		return err
	})
}
