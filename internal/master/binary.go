package master

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// Fit is what `condor_master -check` prints for a configuration that it would start with.
const Fit = "The configuration is fit to start with."

const trialPatience = 20 * time.Second

// A binary is the program that the master runs.
type binary struct {
	installed string      // the path at which a new version would appear
	own       string      // a path that runs this version, whatever happens there
	running   fs.FileInfo // as it was at the start
}

func findBinary(dirs layout.Dirs) (b binary, err error) {
	var failures [3]error
	b.installed, failures[0] = os.Executable()
	b.own, failures[1] = process.Self()
	b.running, failures[2] = os.Stat(b.own)
	if err := cmp.Or(failures[:]...); err != nil {
		return b, err
	}
	// The path by which it was started may be a link, which an upgrade points elsewhere.
	if path, err := exec.LookPath(os.Args[0]); err == nil && b.installed != dirs.Binary() {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, b.running) {
			b.installed, _ = filepath.Abs(path) // the working directory is there, or Stat would have failed
		}
	}
	if runtime.GOOS != "linux" { // where Self is only the installed path
		b.own = filepath.Join(dirs.Run, "kuntur"+version.ExeSuffix())
		err = process.CopyProgram(b.installed, b.own, b.running.Mode().Perm())
	}
	return b, err
}

func same(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// replacement returns the installed file if it is not the one that runs, or else nil.
func (b binary) replacement() fs.FileInfo {
	if info, err := os.Stat(b.installed); err == nil && !same(info, b.running) {
		return info
	}
	return nil
}

func (b binary) stillIs(seen fs.FileInfo) bool {
	info := b.replacement()
	return info != nil && same(info, seen)
}

// watchBinary restarts the master once a new program has been installed, has stayed as it is for a while, and works.
func (m *master) watchBinary(ctx context.Context) {
	var said string
	for {
		s := m.settings.Load()
		var due <-chan time.Time
		if s.upgrade != 0 && s.checkBinary > 0 {
			due = time.After(s.checkBinary)
		}
		select {
		case <-ctx.Done():
			return
		case <-m.retuned:
			continue
		case <-due:
		}
		seen := m.binary.replacement()
		if seen == nil || !flow.Pause(ctx, s.delay) || !m.binary.stillIs(seen) {
			continue
		}
		p, unfit := m.read()
		if unfit == nil {
			unfit = errors.Join(p.prepareGround(), m.try(seen))
		}
		if unfit != nil && unfit.Error() != said {
			said = unfit.Error()
			m.logger.Error("the new binary is not started", "path", m.binary.installed, "error", unfit)
		}
		staying, upgrade := false, &departure{restart: true}
		m.change(func() {
			staying = m.leaving == nil
			upgrade.on, upgrade.off = m.switches()
		})
		if manner := m.settings.Load().upgrade; unfit == nil && staying && manner != 0 {
			m.logger.Info("restarting, since the binary has been replaced", "path", m.binary.installed)
			<-m.leave(upgrade, way{manner: manner})
		}
	}
}

// successor returns the program that a restart would run: the installed one, unless that is unfit.
// An error says that not even this one would accept the configuration.
func (m *master) successor() (program string, notes []string, _ error) {
	p, refused := m.read() // a new version may accept more
	if refused == nil {
		if err := p.prepareGround(); err != nil {
			return "", nil, err
		}
	}
	var unfit error
	if seen := m.binary.replacement(); seen != nil {
		if unfit = m.try(seen); unfit == nil {
			return m.binary.installed, nil, nil
		}
		notes = []string{fmt.Sprintf("the old binary stays, since %s is unfit: %v", m.binary.installed, unfit)}
	}
	if refused != nil {
		return "", nil, refused
	}
	if unfit == nil && runtime.GOOS != "linux" { // where the next master would take the copy's path for the installed one
		return m.binary.installed, nil, nil
	}
	return m.binary.own, notes, nil
}

// try has the installed program check the configuration.
func (m *master) try(seen fs.FileInfo) error {
	if err := checkWhole(m.binary.installed, seen.Size()); err != nil {
		return err
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	trial, err := m.reaper.Start(process.Program{
		Path: m.binary.installed, Argv: []string{layout.Master, "-check"}, Env: os.Environ(), Stdin: input, Stdout: input, Stderr: input, Session: true,
	})
	if input.Close(); err != nil {
		return fmt.Errorf("it cannot be run: %w", err)
	}
	defer time.AfterFunc(trialPatience, func() { process.KillGroup(trial.Pid) }).Stop()
	said, _ := io.ReadAll(io.LimitReader(output, 4<<10)) // what is missing will show
	output.Close()
	switch exit := trial.Wait(); {
	case exit.BySignal || exit.Code != 0 || !strings.Contains(string(said), Fit):
		return fmt.Errorf("it does not accept the configuration, or is not Kuntur: it said %q", strings.TrimSpace(string(said)))
	case !m.binary.stillIs(seen):
		return errors.New("it is still changing")
	}
	return nil
}

// checkWhole refuses a program whose end is missing, which may well run until it first needs that part.
func checkWhole(path string, size int64) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	program, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("it is not a whole program: %w", err)
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Off+segment.Filesz > uint64(size) {
			return errors.New("it is not a whole program")
		}
	}
	return nil
}
