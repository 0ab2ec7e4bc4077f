//go:build !linux

package desk

import "errors"

type inputs struct{ blind error }

func (in *inputs) stirred(string) bool {
	in.blind = errors.ErrUnsupported
	return false
}

func (*inputs) close() {}

func loggedIn(string) (terminals []string, recorded bool) { return nil, false }
