package delegate

import (
	"errors"
	"io"
	"os"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// A Servant is a process of a user's that has a conversation of its own with its daemon, and takes no tasks.
// It begins with [Enter], and both sides use [Send] and [Receive].
type Servant struct {
	Channel
	child *process.Child
}

// StartServant runs this binary under a name, as a user.
func StartServant(reaper *process.Reaper, user account.Account, name string, env []string) (*Servant, error) {
	program := process.Program{Argv: []string{name, user.Name}, Env: append(env, inherited()...)}
	child, channel, err := spawn(reaper, user, filesRole, &program)
	if err != nil {
		return nil, err
	}
	go func() {
		defer program.Confinement.Release()
		child.Wait()
	}()
	return &Servant{channel, child}, nil
}

// Dismiss ends the process.
func (s *Servant) Dismiss() {
	s.Close()
	s.child.Kill()
}

// Enter makes a new servant its user's, and returns its way to the daemon.
func Enter(name string) (io.ReadWriter, error) {
	process.SetName(name)
	if err := errors.Join(switchUser(os.Getenv(switchedVariable)), os.Unsetenv(switchedVariable)); err != nil {
		return nil, err
	}
	return openInbox(false)
}
