package delegate

import (
	"bufio"
	"errors"
	"io"
	"os"
	"syscall"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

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

// Dismissed reports whether an error says only that the daemon has hung up.
func Dismissed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// Send writes messages, each with its length.
func Send[M proto.Message](to io.Writer, messages []M) error {
	out := bufio.NewWriter(to)
	for _, message := range messages {
		if _, err := protodelim.MarshalTo(out, message); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Receive reads one of them.
func Receive[T any, M interface {
	*T
	proto.Message
}](from *bufio.Reader) (M, error) {
	message := M(new(T))
	return message, protodelim.UnmarshalOptions{MaxSize: maxMessage}.UnmarshalFrom(from, message)
}
