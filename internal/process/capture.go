package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Capture gives a program some input, and returns its output if it ends well. Otherwise the error is what it complained of.
// When the context ends, the program's session is killed and not waited for.
func (r *Reaper) Capture(ctx context.Context, program Program, input string) (string, error) {
	const mostOutput = 1 << 19 // half of what a manager takes for an ad
	var stdin, stdout, stderr *os.File
	var failures [3]error
	program.Stdin, stdin, failures[0] = os.Pipe()
	stdout, program.Stdout, failures[1] = os.Pipe()
	stderr, program.Stderr, failures[2] = os.Pipe()
	hangUp := func() { stdin.Close(); stdout.Close(); stderr.Close() }
	defer hangUp()
	var child *Child
	err := errors.Join(failures[:]...)
	if program.Session = true; err == nil {
		child, err = r.Start(program)
	}
	for _, far := range []*os.File{program.Stdin, program.Stdout, program.Stderr} {
		far.Close()
	}
	if err != nil {
		return "", err
	}
	go func() {
		_, _ = stdin.WriteString(input) // it need not read that
		stdin.Close()
	}()
	gather := func(from *os.File) <-chan string {
		text := make(chan string, 1)
		go func() {
			bytes, _ := io.ReadAll(io.LimitReader(from, mostOutput)) // once the pipe is closed, it has what came
			text <- string(bytes)
			_, _ = io.Copy(io.Discard, from)
		}()
		return text
	}
	output, complaint := gather(stdout), gather(stderr)
	select {
	case <-child.Done():
	case <-ctx.Done():
		KillGroup(child.Pid)
		return "", context.Cause(ctx)
	}
	// What it left running may keep the pipes open, and on Windows they take no deadline.
	defer time.AfterFunc(time.Second, hangUp).Stop()
	text, exit := <-output, child.Wait()
	switch said := strings.TrimSpace(<-complaint); {
	case len(text) == mostOutput:
		return "", fmt.Errorf("it printed more than the limit of %d KiB", mostOutput>>10)
	case exit.BySignal:
		return "", fmt.Errorf("it was killed by signal %d", exit.Code)
	case exit.Code != 0:
		return "", errors.New(cmp.Or(said, fmt.Sprintf("it exited with status %d", exit.Code)))
	}
	return text, nil
}

// Output runs a program of the system's, found on PATH, and returns what it printed.
func (r *Reaper) Output(argv ...string) ([]byte, Exit, error) {
	const patience = 20 * time.Second
	program := Program{Argv: argv, Env: []string{"LC_ALL=C"}}
	var output *os.File
	var failures [3]error
	program.Path, failures[0] = exec.LookPath(argv[0])
	program.Stdin, failures[1] = os.OpenFile(os.DevNull, os.O_RDWR, 0)
	output, program.Stdout, failures[2] = os.Pipe()
	program.Stderr = program.Stdin
	defer program.Stdin.Close()
	defer output.Close()
	err := errors.Join(failures[:]...)
	var child *Child
	if err == nil {
		child, err = r.Start(program)
	}
	program.Stdout.Close()
	if err != nil {
		return nil, Exit{}, err
	}
	defer time.AfterFunc(patience, child.Kill).Stop()
	text, err := io.ReadAll(output)
	return text, child.Wait(), err
}
