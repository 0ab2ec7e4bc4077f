package cron

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// These bound what a program can add to every slot's ad.
const (
	maxLine    = 64 << 10
	maxAdBytes = 256 << 10
)

// A Report is one ad that a program has printed.
type Report struct {
	Tag    string // tells it from the program's others
	Ad     *classad.Ad
	Update *bool // whether the manager is to hear at once, if the program says
	// Final is set for one that the end of the output closed, and not a line that starts with a dash.
	Final bool
}

// Reports yields the ads in a program's output as they are completed, and an error for each line that is left out.
func Reports(output io.Reader) iter.Seq2[Report, error] {
	return func(yield func(Report, error) bool) {
		lines := bufio.NewReaderSize(output, maxLine)
		ad, size := classad.NewAd(), 0
		for number, more := 1, true; more; number++ {
			line, err := readLine(lines)
			if more = err == nil || errors.Is(err, bufio.ErrBufferFull); number == 1 {
				line = strings.TrimPrefix(line, "\ufeff")
			}
			var fault error
			switch line = strings.TrimSpace(line); {
			case errors.Is(err, bufio.ErrBufferFull):
				fault = fmt.Errorf("it is longer than %d KiB", maxLine>>10)
			case line == "" || line[0] == '#':
			case line[0] == '-':
				report := closing(line[1:])
				if report.Ad, ad, size = ad, classad.NewAd(), 0; !yield(report, nil) {
					return
				}
			case size+len(line) > maxAdBytes:
				fault = fmt.Errorf("its ad is past %d KiB", maxAdBytes>>10)
			default:
				if fault = assign(ad, line); fault == nil {
					size += len(line)
				}
			}
			if fault != nil && !yield(Report{}, fmt.Errorf("line %d, %.80q: %w", number, line, fault)) {
				return
			}
		}
		if size > 0 {
			yield(Report{Ad: ad, Final: true}, nil)
		}
	}
}

// readLine returns the start of a line that is too long, and skips the rest.
func readLine(lines *bufio.Reader) (string, error) {
	start, err := lines.ReadSlice('\n')
	line := string(start)
	for rest := err; errors.Is(rest, bufio.ErrBufferFull); {
		_, rest = lines.ReadSlice('\n')
	}
	return line, err
}

// closing reads what follows a dash: [tag] [update:bool].
func closing(text string) (r Report) {
	const keyword = "update"
	if before, value, found := strings.Cut(text, ":"); found {
		if at := len(before) - len(keyword); at >= 0 && strings.EqualFold(before[at:], keyword) {
			update, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(value)))
			if text = before[:at]; err == nil {
				r.Update = &update
			}
		}
	}
	r.Tag = strings.Trim(text, "- \t")
	return r
}

func assign(ad *classad.Ad, line string) error {
	name, text, found := strings.Cut(line, "=")
	if name = strings.TrimSpace(name); !found || !job.IsName(name) {
		return errors.New("it is not of the form Name = expression")
	}
	expr, err := classad.ParseOld(text)
	if err == nil {
		ad.Set(name, expr)
	}
	return err
}
