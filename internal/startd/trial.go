package startd

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/transfer/urls"
)

// strangerPorter returns a porter with a scratch directory and the account of a stranger's job, under a claim that is nobody's.
func (s *startd) strangerPorter(claim uint64, limit time.Duration) (_ porter, done func(), _ error) {
	as, dir, done, err := s.newScratch("@", claim, true)
	if err != nil {
		return porter{}, nil, err
	}
	return porter{startd: s, as: as.Account, dir: dir, variables: []string{tracking.ScratchVariable + "=" + dir, "HOME=" + dir}, cpus: 1, limit: limit}, done, nil
}

// A trial is where one self-test takes place.
type trial struct {
	porter
	ctx     context.Context
	program string // the ability's, as an absolute path
}

// write makes a file in the trial's directory, and returns its path.
func (t trial) write(name string, content []byte) (string, error) {
	path := filepath.Join(t.dir, name)
	return path, t.writeAs(t.ctx, t.as, path, content)
}

// run runs the ability's program, and returns the end of its standard output. An error quotes the end of its standard error.
func (t trial) run(args ...string) (printed string, _ error) {
	ended, err := t.call(t.ctx, handler{program: t.program}, args...)
	if err != nil {
		return "", err
	}
	const mostPrinted, mostQuoted = 64 << 10, 400
	printed = t.readEnd(t.ctx, t.as, filepath.Join(t.dir, urls.StdoutName), mostPrinted)
	if ended.fault == "" {
		return printed, nil
	}
	complaint := cmp.Or(t.readEnd(t.ctx, t.as, filepath.Join(t.dir, urls.StderrName), mostQuoted), printed[max(len(printed)-mostQuoted, 0):])
	return printed, fmt.Errorf("%s %s", t.program, ended.explain(oneLine(complaint)))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
