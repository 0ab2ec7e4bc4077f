package submit

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
)

func (b *builder) java() {
	options, jars := b.get("java_vm_args"), b.get("jar_files")
	if options.given() {
		b.setWords(options, "JavaVMArgs", "JavaVMArguments")
	}
	switch {
	case b.options.DryRun:
	case b.inUniverse(javaUniverse):
		b.checkJava(options)
	default:
		for _, s := range []setting{options, jars} {
			if s.given() {
				b.warn(s, "this has no effect outside the java universe", "write universe = java, or remove it")
			}
		}
	}
}

func (b *builder) checkJava(options setting) {
	if b.inContainer() {
		b.fail(b.get("universe"), "a java job runs in the machine's own JVM, and not in a container", "write universe = container, with the image's java as the executable")
	}
	for _, option := range b.wordsIn("JavaVMArguments", "JavaVMArgs") {
		switch name, _, _ := strings.Cut(option, "="); name {
		case "-jar", "-m", "--module":
			b.fail(options, name+" would take the place of the main class", "list archives in jar_files, and name the main class first in arguments")
		case "-cp", "-classpath", "--class-path":
			b.warn(options, name+" has no effect, since the class path is made from the executable and jar_files", "list archives in jar_files")
		}
	}
	arguments := b.wordsIn("Arguments", "Args")
	if len(arguments) == 0 {
		return
	}
	if class := arguments[0]; strings.HasPrefix(class, "-") || strings.HasSuffix(class, ".class") || strings.HasSuffix(class, ".jar") {
		b.warn(b.get("arguments"), "the first is the main class, and "+quote(class)+" does not look like one",
			"write its name, such as Hello or org.example.Main, and put the JVM's options in java_vm_args")
	}
}

// wordsIn splits the attribute that has the quoting syntax, or else the one that has the older.
func (b *builder) wordsIn(quoted, plain string) []string {
	list, _ := words.SplitArguments(b.textOf(quoted)) // a mistake has been reported
	return append(list, words.SplitArgs(b.textOf(plain))...)
}

// javaTransfers reports whether the executable travels with the inputs, as HTCondor has a java job's do.
func (b *builder) javaTransfers() bool {
	return b.inUniverse(javaUniverse) && !b.transfersNothing() && b.boolean(b.get("transfer_executable"), true)
}

// withJavaFiles adds a java job's executable and archives to its inputs.
func (b *builder) withJavaFiles(files []string) []string {
	if !b.inUniverse(javaUniverse) {
		return files
	}
	if executable := b.get("executable").text; b.javaTransfers() {
		if !job.IsURL(executable) {
			executable = resolve(b.host.Dir, executable)
		}
		if files = append(files, executable); !b.options.DryRun {
			b.set("JavaExecutable", text(executable))
		}
	}
	jars := splitList(b.textOf("JarFiles"))
	for _, jar := range jars {
		b.checkReadable(b.get("jar_files"), jar)
	}
	if b.transfersNothing() {
		return files
	}
	return append(files, jars...)
}
