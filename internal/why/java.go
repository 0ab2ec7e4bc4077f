package why

import (
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func (in *inquiry) noteException(e *Explanation) {
	name, message := in.has.Text("ExceptionName"), in.has.Text("ExceptionMessage")
	if name == "" || in.status.Active() {
		return
	}
	if message != "" {
		e.add("The exception's message is: %s", message)
	}
	if advice := ExceptionAdvice(in.has); advice != "" {
		e.add("%s", advice)
	}
}

// ExceptionAdvice says what to change if a job's exception means a mistake in its submit file, or else returns "".
func ExceptionAdvice(has job.Attributes) string {
	switch strings.TrimPrefix(has.Text("ExceptionName"), "java.lang.") {
	case "ClassNotFoundException":
		return "The first of its arguments must be the main class, with its package and without .class, and each class must be among its files or its jar_files"
	case "NoClassDefFoundError":
		return "Each class must be among its files, in the directories of its package, or in its jar_files. Inner classes have files of their own"
	case "NoSuchMethodException":
		return "The first of its arguments must be a class that has a main method"
	case "UnsupportedClassVersionError":
		const versionOfJava1 = 44 // Java N writes class files of version 44 + N
		var version int
		_, rest, _ := strings.Cut(has.Text("ExceptionMessage"), "class file version ")
		if _, err := fmt.Sscanf(rest, "%d", &version); err == nil {
			return fmt.Sprintf("Compile it for an older Java with javac --release, or add `real(JavaSpecificationVersion) >= %d` to its requirements", version-versionOfJava1)
		}
	}
	return ""
}

func (h *hold) cannotStartJVM() {
	h.fix("Once that is mended")
	for _, attribute := range []string{"JavaVMArguments", "JavaVMArgs"} {
		if h.has.Text(attribute) != "" && strings.Contains(h.reason, "java_vm_args") {
			h.fix("To run it without those options", h.edit(attribute, `""`))
		}
	}
}
