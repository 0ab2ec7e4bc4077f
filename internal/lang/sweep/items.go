package sweep

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

const (
	maxItemBytes = 1 << 20
	maxListBytes = 1 << 30
)

var errTooMany = fmt.Errorf("the items make more jobs than the limit of %d; run them in parts", job.MaxPerSubmit)

// Items are the lists of a sweep. With none, it has one job.
type Items struct{ lists []list }

type list struct {
	items  []string
	linked bool // it goes in step with the one before
}

// Add appends a list, whose items are combined with all of the others', or else go in step with the last list's.
func (it *Items) Add(items []string, linked bool) error {
	switch {
	case linked && it.lists == nil:
		return errors.New(":::+ pairs a list with the one before it, but it is the first")
	case linked && len(items) != len(it.lists[len(it.lists)-1].items):
		return fmt.Errorf(":::+ pairs a list of %d items with one of %d; give them the same number", len(items), len(it.lists[len(it.lists)-1].items))
	case !linked && int64(it.Len())*int64(len(items)) > job.MaxPerSubmit:
		return errTooMany
	}
	it.lists = append(it.lists, list{items, linked})
	return nil
}

// Lists returns the number of lists.
func (it *Items) Lists() int { return len(it.lists) }

// Len returns the number of jobs.
func (it *Items) Len() int {
	jobs := 1
	for _, l := range it.lists {
		if !l.linked {
			jobs *= len(l.items)
		}
	}
	return jobs
}

// At returns the item of each list for a job. The last list changes fastest.
func (it *Items) At(n int) []string {
	items := make([]string, len(it.lists))
	for i, l := range slices.Backward(it.lists) {
		if items[i] = l.items[n%len(l.items)]; !l.linked {
			n /= len(l.items)
		}
	}
	return items
}

// IsMarker reports whether a word of the command line starts a list.
func IsMarker(word string) bool {
	return word == ":::" || word == "::::" || word == ":::+" || word == "::::+"
}

// Split divides a command line into the command and its lists. It has readFile read each file that follows "::::".
func Split(words []string, readFile func(name string) ([]string, error)) (command []string, items Items, err error) {
	cut := func() (before []string) {
		end := slices.IndexFunc(words, IsMarker)
		if end < 0 {
			end = len(words)
		}
		before, words = words[:end], words[end:]
		return before
	}
	for command = cut(); len(words) > 0 && err == nil; {
		marker, linked := strings.CutSuffix(words[0], "+")
		words = words[1:]
		if list := cut(); marker == ":::" {
			err = items.Add(list, linked)
		} else {
			err = items.addFiles(list, linked, readFile)
		}
	}
	return command, items, err
}

func (it *Items) addFiles(names []string, linked bool, readFile func(name string) ([]string, error)) error {
	if len(names) == 0 {
		return errors.New("name a file of items after ::::, or - for standard input")
	}
	for _, name := range names {
		list, err := readFile(name)
		if err == nil {
			err = it.Add(list, linked)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Read returns the items of a file: its lines that are not blank, or else what stands between NULs.
func Read(from io.Reader, nul bool) (items []string, _ error) {
	ends, blanks := "\x00", ""
	if !nul {
		from, ends, blanks = source.NewReader(from), "\r\n", " \t"
	}
	scanner, size := bufio.NewScanner(from), 0
	scanner.Buffer(nil, maxItemBytes)
	scanner.Split(func(data []byte, last bool) (advance int, item []byte, _ error) {
		if end := bytes.IndexAny(data, ends); end >= 0 {
			return end + 1, data[:end], nil
		} else if bytes.IndexByte(data, 0) >= 0 || last && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for scanner.Scan() {
		item := scanner.Text()
		switch size += len(item) + 1; {
		case strings.Contains(item, "\x00"):
			return nil, errors.New("it holds a NUL byte; if those separate the items, add -0")
		case size > maxListBytes:
			return nil, errors.New("it is longer than the limit of 1 GiB")
		case strings.Trim(item, blanks) == "":
		case len(items) == job.MaxPerSubmit:
			return nil, errTooMany
		default:
			items = append(items, item)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("item %d is longer than the limit of 1 MiB", len(items)+1)
	}
	return items, scanner.Err()
}
