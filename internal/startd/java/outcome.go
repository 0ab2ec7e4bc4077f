package java

import (
	"fmt"
	"slices"
	"strings"
)

// Unstarted is what the outcome file must hold before each start. So a program that deletes the file is not taken for one that never ran.
const Unstarted = "unstarted\n"

// MaxOutcome is more bytes than the launcher writes, unless the names of classes are absurd.
const MaxOutcome = 16 << 10

// An Outcome is what the launcher has written down.
type Outcome struct {
	Started   bool
	Exception *Exception // or nil
}

// An Exception is one that the main thread did not catch.
type Exception struct {
	Classes []string // its own, and then each superclass
	Message string
}

// ReadOutcome understands any text, since the job could have written it.
func ReadOutcome(text string) Outcome {
	outcome := Outcome{Started: text != Unstarted}
	if report, ok := strings.CutPrefix(text, "started\nthrown "); ok {
		line, message, _ := strings.Cut(report, "\n")
		if classes := strings.Fields(line); len(classes) > 0 {
			outcome.Exception = &Exception{classes, strings.Join(strings.Fields(message), " ")}
		}
	}
	return outcome
}

// Name returns the ExceptionName of a job.
func (e *Exception) Name() string { return e.Classes[0] }

func (e *Exception) is(class string) bool { return slices.Contains(e.Classes, "java.lang."+class) }

// Type returns its ExceptionType, which is the broad kind.
func (e *Exception) Type() string {
	for _, class := range []string{"LinkageError", "Error", "Exception"} {
		if e.is(class) {
			return "java.lang." + class
		}
	}
	return "java.lang.Throwable"
}

// Hierarchy returns its ExceptionHierarchy. HTCondor puts a blank after each class, and patterns may rely on that.
func (e *Exception) Hierarchy() string {
	classes := slices.Clone(e.Classes)
	slices.Reverse(classes)
	return strings.Join(classes, " ") + " "
}

// FilledHeap reports whether a larger heap would have helped.
func (e *Exception) FilledHeap() bool {
	return e.is("OutOfMemoryError") && (strings.HasPrefix(e.Message, "Java heap space") || strings.HasPrefix(e.Message, "GC overhead limit"))
}

// BlamesJVM reports whether it is of a kind that a damaged installation throws.
func (e *Exception) BlamesJVM() bool {
	return e.is("InternalError") || e.is("UnknownError") || e.is("LinkageError")
}

// advertised pairs the attributes of a machine with the system properties that they show.
var advertised = [...][2]string{
	{"JavaVendor", "java.vendor"}, {"JavaVersion", "java.version"}, {"JavaSpecificationVersion", "java.specification.version"},
}

// ProbeArguments returns the [Program.Arguments] of the self-test.
func ProbeArguments() []string {
	arguments := []string{probeClass}
	for _, pair := range advertised {
		arguments = append(arguments, pair[1])
	}
	return arguments
}

// ReadProbe returns the name and the value of each attribute that the self-test has printed, among whatever the JVM did.
func ReadProbe(printed string) (attributes [][2]string, _ error) {
	for _, pair := range advertised {
		_, rest, _ := strings.Cut("\n"+printed, "\n"+pair[1]+"=")
		line, _, _ := strings.Cut(rest, "\n")
		value := strings.TrimSpace(line)
		if value == "" {
			return nil, fmt.Errorf("ran a test program, which did not print its %s", pair[1])
		}
		attributes = append(attributes, [2]string{pair[0], value})
	}
	return attributes, nil
}
