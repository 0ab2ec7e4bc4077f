package watch

import (
	"bytes"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// The picture is on the terminal's second page, with no cursor. Lines do not wrap there, so a character that is wider than
// it should be cannot push the rest down.
const (
	enterPage = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leavePage = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

const ctrlC, ctrlZ, ctrlBackslash = 0x03, 0x1a, 0x1c

// A screen is a terminal that the watch has to itself.
type screen struct {
	out      io.Writer
	keyboard *os.File    // nil if there is none
	cooked   *term.State // how it was, while it is not so
	shown    string
}

// keyboardOf returns the file from which a terminal's keys come, even if standard input is something else.
func keyboardOf(stdin io.Reader, terminal *os.File) *os.File {
	if file, ok := stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return terminal
}

// keys delivers what is typed. Its goroutine lasts as long as the process.
func (s *screen) keys() <-chan []byte {
	typed := make(chan []byte)
	if s.keyboard != nil {
		go func() {
			for buffer := make([]byte, 64); ; {
				n, err := s.keyboard.Read(buffer)
				if err != nil {
					return
				}
				typed <- bytes.Clone(buffer[:n])
			}
		}()
	}
	return typed
}

// enter may be called again, after a shell has had the terminal.
func (s *screen) enter() {
	if s.keyboard != nil {
		// If that fails, keys are echoed, and Ctrl-C comes as a signal.
		if was, err := term.MakeRaw(int(s.keyboard.Fd())); err == nil && s.cooked == nil {
			s.cooked = was
		}
	}
	s.shown = ""
	_, _ = io.WriteString(s.out, enterPage) // the next picture finds out if the terminal is gone
}

func (s *screen) leave() {
	_, _ = io.WriteString(s.out, leavePage) // these fail for a terminal that is gone
	if s.cooked != nil {
		_ = term.Restore(int(s.keyboard.Fd()), s.cooked)
		s.cooked = nil
	}
}

// show writes over the last picture in one piece, so nothing flickers.
func (s *screen) show(lines []string) error {
	picture := "\x1b[H" + strings.Join(lines, "\x1b[K\r\n") + "\x1b[J"
	if picture == s.shown {
		return nil
	}
	s.shown = picture
	_, err := io.WriteString(s.out, picture)
	return err
}
