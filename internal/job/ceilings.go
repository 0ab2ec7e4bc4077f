package job

import (
	"errors"

	"github.com/kuntur-htc/kuntur/classad"
)

// Ceilings is the most that a site lets a job transfer to and from the access point, unless the job sets its own.
// The zero value sets none.
type Ceilings struct{ input, output *classad.Expr }

// ReadCeilings takes them from the configuration.
func ReadCeilings(knob func(string) (*classad.Expr, error)) (Ceilings, error) {
	input, err := knob("MAX_TRANSFER_INPUT_MB")
	output, failed := knob("MAX_TRANSFER_OUTPUT_MB")
	return Ceilings{input, output}, errors.Join(err, failed)
}

// InputMB returns the ceiling for a job's inputs, if it has one.
func (c Ceilings) InputMB(has Attributes) (int64, bool) {
	return ceiling(has, "MaxTransferInputMB", c.input)
}

// OutputMB returns the ceiling for a job's outputs, if it has one.
func (c Ceilings) OutputMB(has Attributes) (int64, bool) {
	return ceiling(has, "MaxTransferOutputMB", c.output)
}

func ceiling(has Attributes, own string, site *classad.Expr) (int64, bool) {
	const beyondAnyDisk = 1 << 42
	mb, ok := has.Value(own).AsInt()
	if !ok && site != nil {
		mb, ok = classad.Env(has).Eval(site).AsInt()
	}
	return mb, ok && mb >= 0 && mb < beyondAnyDisk
}
