package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/rotation"
)

// A GapError says that the next event may not be the one that came after the last: files of the log were rotated
// away unread, or it was emptied or replaced. The follower has moved to the start of what is left, and can go on.
type GapError struct {
	Missed int64 // how many events are lost, or -1 if that cannot be known, and it may be none
}

func (e *GapError) Error() string {
	if e.Missed < 0 {
		return "the log was emptied, replaced or rotated away, and events may have been missed"
	}
	return fmt.Sprintf("%d events were rotated away unread", e.Missed)
}

// A Follower reads the log at a path, through its rotations to NAME.old or NAME.1, NAME.2 and so on.
// It leaves out the header that opens each file of a global event log. It is not safe for concurrent use.
type Follower struct {
	path   string
	file   *os.File
	events *Reader
	at     Position
	gap    *GapError // to report before the next event
	from   Position  // that it was opened at
}

// Follow opens a log at a position that [Follower.Position] gave, or at the zero one. If the log no longer has
// that position, the first [Follower.Next] returns a [*GapError].
func Follow(path string, from Position) (*Follower, error) {
	f := &Follower{path: path, at: from, from: from}
	if from != (Position{}) {
		if moved, err := f.move(false); err != nil {
			return nil, err
		} else if moved {
			return f, nil
		}
	}
	file, err := osfile.Follow(path)
	if err != nil {
		return nil, err
	}
	if f.enter(file, opening(file)); from != (Position{}) {
		f.gap = &GapError{Missed: -1}
	}
	return f, nil
}

// Position returns the place after the last event that [Follower.Next] returned.
func (f *Follower) Position() Position {
	if f.gap != nil { // it has yet to be reported
		return f.from
	}
	return f.at
}

// Close closes the file.
func (f *Follower) Close() error { return f.file.Close() }

// Next is [Reader.Next] for the whole log. It does not wait: after [io.EOF], call it again later.
// It also goes on after a [*GapError].
func (f *Follower) Next() (Raw, error) {
	for rotated := false; ; {
		if gap := f.gap; gap != nil {
			f.gap = nil
			return Raw{}, gap
		}
		switch raw, err := f.read(); {
		case errors.Is(err, errChanged):
			if err := f.relocate(); err != nil {
				return Raw{}, err
			}
			rotated = false
		case !errors.Is(err, io.EOF):
			return raw, err
		case rotated:
			if moved, err := f.move(true); !moved {
				return Raw{}, cmp.Or(err, io.EOF)
			}
			rotated = false
		case f.displaced():
			rotated = true // the file may have grown between the reading and its rotation, so it is read once more
		default:
			return Raw{}, io.EOF
		}
	}
}

func (f *Follower) read() (Raw, error) {
	for {
		raw, err := f.events.Next()
		if err != nil {
			return raw, err
		}
		end := f.events.dropped + int64(f.events.next)
		h, isHeader := headerIn(raw)
		if !isHeader || f.at.offset > 0 {
			f.at.pass(f.events.last(), end, f.events.line)
			return raw, nil
		}
		f.at = afterHeader(h, end, f.events.line)
	}
}

func (f *Follower) enter(file *os.File, at Position) {
	if f.file != nil && f.file != file {
		f.file.Close()
	}
	_, _ = file.Seek(at.offset, io.SeekStart) // a pipe cannot, and is at its start
	f.file, f.at, f.events = file, at, &Reader{source: watchedFile{f}, dropped: at.offset, line: int(at.line)}
}

var errChanged = errors.New("the file is not what it was")

// A watchedFile reads a follower's file, unless that has been cut since, even if it has grown again.
type watchedFile struct{ *Follower }

func (f watchedFile) Read(p []byte) (int, error) {
	info, err := f.file.Stat()
	if err == nil && info.Mode().IsRegular() && (info.Size() < f.events.dropped+int64(len(f.events.buf)) || !f.inPlace()) {
		return 0, errChanged
	}
	return f.file.Read(p)
}

// inPlace reports whether the open file still has the position.
func (f *Follower) inPlace() bool {
	if f.at.length == 0 {
		return f.at.file == 0 || f.at.file == opening(f.file).file
	}
	return f.at.stillIn(f.file)
}

// relocate finds the way on from a file that has been cut.
func (f *Follower) relocate() error {
	if info, err := f.file.Stat(); err == nil && info.Size() >= f.at.offset && f.inPlace() { // only half an event is gone
		f.enter(f.file, f.at)
		return nil
	}
	moved, err := f.move(false)
	if err == nil && !moved {
		f.enter(f.file, opening(f.file))
		f.gap = &GapError{Missed: -1}
	}
	return err
}

// displaced reports whether another file has the log's name, or none. Opening it makes NFS ask its server.
func (f *Follower) displaced() bool {
	open, err := f.file.Stat()
	if err != nil || !open.Mode().IsRegular() {
		return false
	}
	named, err := osfile.Follow(f.path)
	if err != nil {
		return true
	}
	defer named.Close()
	return !sameFile(named, f.file)
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat()
	second, _ := b.Stat()
	return os.SameFile(first, second) // which is false if either failed
}

// A candidate is a file of the log, and the position at its start.
type candidate struct {
	*os.File
	start    Position
	wasEmpty bool // before start was read
}

// move goes to the file in which reading continues, and is false if there is none yet.
// Drained means that the open file has no more, and never will.
func (f *Follower) move(drained bool) (bool, error) {
	var next candidate // the best so far to start afresh in
	follows := false   // it comes straight after the position's file
	for c, err := range family(f.path) {
		if err != nil {
			next.Close()
			return false, err
		}
		if drained && sameFile(c.File, f.file) {
			c.Close()
			follows = true
			break
		}
		if f.at != (Position{}) && f.at.isIn(c, c.start) {
			next.Close()
			f.enter(c.File, f.at)
			return true, nil
		}
		if c.Name() == f.path || f.comesSooner(c.start, next.start) {
			next, c = c, next
		}
		c.Close()
	}
	if follows && f.at.file == 0 {
		next.Close()
		return f.moveByName()
	}
	// A new file gets its header a moment after its name.
	if next.File == nil || f.at.file != 0 && next.start.file == 0 && next.wasEmpty {
		next.Close()
		return false, nil
	}
	f.gap = f.at.gapTo(next.start, drained)
	f.enter(next.File, next.start)
	return true, nil
}

// comesSooner reports whether a file's header puts it after the position, and before the other file if that is too.
func (f *Follower) comesSooner(start, other Position) bool {
	return f.at.file != 0 && start.sequence > f.at.sequence && (other.sequence <= f.at.sequence || start.sequence < other.sequence)
}

// moveByName goes from a rotated file without a header to the one that is next in age.
func (f *Follower) moveByName() (bool, error) {
	var newer candidate
	for c, err := range family(f.path) {
		if err == nil && !sameFile(c.File, f.file) {
			newer.Close()
			newer = c
			continue
		}
		if c.Close(); err == nil && newer.File != nil {
			f.enter(newer.File, newer.start)
			return true, nil
		}
		newer.Close()
		return false, err
	}
	newer.Close()
	return false, nil
}

func isEmpty(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Size() == 0
}

// family opens the files of a log, newest first. Rotation moves them the same way, so it cannot hide one.
func family(path string) iter.Seq2[candidate, error] {
	const holes = 4 // names in a row that may be free before the last file
	return func(yield func(candidate, error) bool) {
		try := func(name string) (exists, more bool) {
			file, err := osfile.Follow(name)
			if err != nil {
				return false, errors.Is(err, fs.ErrNotExist) || yield(candidate{}, err)
			}
			empty := isEmpty(file)
			return true, yield(candidate{file, opening(file), empty}, nil)
		}
		for age, free := 0, 0; free <= holes; age++ {
			exists, more := try(rotation.Numbered(path, age, 0))
			if free++; exists {
				free = 0
			}
			if !more {
				return
			}
		}
		try(path + rotation.Old)
	}
}
