// Package power is what startds, the manager and the tools share about sleeping machines: the states, the attributes,
// and the packet that wakes one.
package power

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// A State is one of ACPI's, from S0 to S5.
type State int

// The states.
const (
	Awake State = iota
	Standby
	_
	RAM
	Disk
	Off
)

var stateNames = [...]string{"NONE", "STANDBY SLEEP", "", "RAM MEM SUSPEND", "DISK HIBERNATE", "SHUTDOWN OFF"}

func (s State) String() string {
	if s == Awake {
		return "NONE"
	}
	return fmt.Sprint("S", int(s))
}

// ParseState takes a state's number, with or without its S, or any of its names.
func ParseState(text string) (_ State, known bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	for number, names := range stateNames {
		if strings.TrimPrefix(text, "S") == fmt.Sprint(number) || slices.Contains(strings.Fields(names), text) {
			return State(number), true
		}
	}
	return Awake, false
}

// StateOf reads a value of HIBERNATE.
func StateOf(value classad.Value) (_ State, known bool) {
	if text, ok := value.AsString(); ok {
		return ParseState(text)
	}
	if value.String() == "false" {
		return Awake, true
	}
	return ParseState(value.String())
}

// States are those that a machine has.
type States []State

// ParseStates reads a list, and leaves out what is no way to sleep.
func ParseStates(list string) (states States) {
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if state, _ := ParseState(name); state != Awake {
			states = append(states, state)
		}
	}
	slices.Sort(states)
	return slices.Compact(states)
}

func (states States) String() string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = state.String()
	}
	return strings.Join(names, ",")
}

// Attributes of a slot. The last three are Kuntur's own.
const (
	Offline         = "Offline"
	Unhibernate     = "Unhibernate"
	LastMatch       = "MachineLastMatchTime"
	HardwareAddress = "HardwareAddress"
	SubnetMask      = "SubnetMask"
	SleepsIn        = "HibernationState"
	SupportedStates = "HibernationSupportedStates"
	CanHibernate    = "CanHibernate"

	// SleepProblem says why a machine cannot sleep as it is configured to, and SleepRemedy what would let it.
	SleepProblem = "HibernationProblem"
	SleepRemedy  = "HibernationRemedy"
	// WakeProblem says why the last try to wake it failed.
	WakeProblem = "WakeProblem"
)

// Verb asks a startd that is meant to sleep for its attributes about that.
const Verb = "power"

// The Activity of a slot that is offline.
const (
	Asleep  = "Asleep"
	Waking  = "Waking"
	Unwoken = "Unwoken"
)
