package config

import (
	"errors"
	"slices"
)

// A Reader reads many knobs and keeps what is wrong with them, so that one start reports it all.
type Reader struct {
	*Config
	faults []error
}

// NewReader returns a reader that has found nothing yet.
func NewReader(c *Config) *Reader { return &Reader{Config: c} }

// Note keeps the errors that are not nil. Each is kept once, though its knob may be read for every slot.
func (r *Reader) Note(errs ...error) {
	for _, err := range errs {
		if err != nil && !slices.ContainsFunc(r.faults, func(known error) bool { return known.Error() == err.Error() }) {
			r.faults = append(r.faults, err)
		}
	}
}

// Refuse notes a fault at a knob's definition.
func (r *Reader) Refuse(knob, cause, remedy string) { r.Note(r.Problem(knob, cause, remedy)) }

// Err returns all that has been noted.
func (r *Reader) Err() error { return errors.Join(r.faults...) }

// Read returns a knob's value by a method such as [Config.Int], and has a [Reader] note its error.
func Read[T any](r interface{ Note(...error) }, get func(string) (T, error), knob string) T {
	value, err := get(knob)
	r.Note(err)
	return value
}
