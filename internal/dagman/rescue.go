package dagman

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

func (o *Options) rescuePath(number int) string { return o.Path(fmt.Sprintf(".rescue%03d", number)) }

// rescues returns the numbers of the DAG's rescue files, in order.
func (o *Options) rescues() (numbers []int) {
	dir, prefix := filepath.Split(o.At(".rescue"))
	entries, _ := os.ReadDir(dir) // the DAG's own file says what is wrong with its directory
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(paths.Local.Fold(entry.Name()), paths.Local.Fold(prefix))
		if number, err := strconv.Atoi(digits); ok && err == nil && len(digits) == 3 && number > 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// chooseRescue returns the file that a new run resumes from, or "".
func (w *Workflow) chooseRescue() (string, error) {
	named := slices.DeleteFunc([]string{w.RescueFile, w.LoadSave}, func(file string) bool { return file == "" })
	if w.RescueFrom > 0 {
		named = append(named, w.rescuePath(w.RescueFrom))
	}
	switch numbers := w.rescues(); {
	case len(named) > 1:
		return "", errors.New("give only one of -DoRescueFrom, -RescueFile and -load_save")
	case w.LoadSave != "":
		return dag.SavePath(w.LoadSave), nil
	case len(named) == 1:
		return named[0], nil
	case w.settings.autoRescue && len(numbers) > 0 && w.settings.maxRescue > 0:
		return w.rescuePath(slices.Max(numbers)), nil
	}
	return "", nil
}

func (w *Workflow) resume(file string) error {
	text, err := source.ReadFile(w.abs(file))
	if err != nil {
		return fmt.Errorf("cannot resume the DAG: %w", err)
	}
	return w.Resume(file, text)
}

// retireRescues sets aside the rescue files after a number.
func (o *Options) retireRescues(after int) error {
	for _, number := range o.rescues() {
		if path := o.abs(o.rescuePath(number)); number > after {
			if err := osfile.Rename(path, path+".old"); err != nil {
				return err
			}
		}
	}
	return nil
}

// progress is the engine's, with every node's retries whole again if that is wanted.
type progress struct {
	*engine.Engine
	reset bool
}

func (p progress) RetriesLeft(id dag.ID) int {
	if p.reset {
		return int(p.DAG.Nodes[id].Retries)
	}
	return p.Engine.RetriesLeft(id)
}

// writeRescue returns the file that it wrote, or "".
func (r *run) writeRescue(now time.Time) (string, error) {
	if r.settings.maxRescue <= 0 {
		return "", nil
	}
	file := r.rescuePath(min(slices.Max(append(r.rescues(), 0))+1, r.settings.maxRescue))
	r.out.printf("Writing Rescue DAG to %s...", file)
	return file, replace(r.abs(file), true, func(w io.Writer) error { return r.WriteRescue(w, now, progress{r.engine, r.settings.resetRetries}) })
}

func (r *run) writeSavePoint(now time.Time, file string) error {
	path := r.abs(file)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := osfile.Rename(path, path+".old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return replace(path, true, func(w io.Writer) error { return r.WriteRescue(w, now, progress{r.engine, true}) })
}
