//go:build !linux && !windows

package cgroup

import (
	"errors"
	"log/slog"

	"github.com/kuntur-htc/kuntur/internal/process"
)

// A Set cannot be had on this system.
type Set struct{}

// A Group cannot be had on this system.
type Group struct{}

// Open fails.
func Open(_, _ string, _ *slog.Logger) (*Set, error) {
	return nil, errors.New("only Linux has cgroups")
}

// Mechanism is empty.
func (*Set) Mechanism() string { return "" }

// Dir is empty.
func (*Set) Dir() string { return "" }

// Take fails.
func (*Set) Take(Shape) (*Group, error) { return nil, errors.ErrUnsupported }

// Close does nothing.
func (*Set) Close() {}

// Entrance is empty.
func (*Group) Entrance() process.Cgroup { return process.Cgroup{} }

// Admit fails.
func (*Group) Admit(int) error { return errors.ErrUnsupported }

// Usage is zero.
func (*Group) Usage() Usage { return Usage{} }

// Release does nothing.
func (*Group) Release() Usage { return Usage{} }

// Members returns none.
func (*Group) Members() []int { return nil }
