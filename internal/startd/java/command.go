package java

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A JVM is how a machine's Java is called.
type JVM struct {
	Path              string
	Arguments         []string // the site's, which come before the job's
	ClasspathArgument string
	Separator         string // of the class path
	Classpath         []string
	MaxHeapArgument   string // or "" to leave the heap to the JVM
}

// A Program is one job's side of the command line. Its paths are as the JVM will see them.
type Program struct {
	Launcher, Outcome string
	Scratch           string
	Executable        string // a class file or an archive; "" if it is not known
	Jars              []string
	VMArguments       []string
	Arguments         []string // the main class, and then its own
	MemoryMB          int64    // that the whole process must stay within, or 0
}

// A Command starts a program.
type Command struct {
	Argv   []string
	HeapMB int64 // the bound that was derived from the memory, or 0 if someone else chose the heap
}

// Command returns the command line, or what is wrong with the job.
func (vm JVM) Command(p Program) (Command, error) {
	if len(p.Arguments) == 0 {
		return Command{}, errors.New("a java job needs the name of its main class as its first argument")
	}
	classpath, err := vm.classpath(p)
	if err != nil {
		return Command{}, err
	}
	// The JVM does not read TMPDIR. Of two options that clash, it takes the later.
	c := Command{Argv: []string{vm.Path, "-Djava.io.tmpdir=" + p.Scratch}}
	options := slices.Concat(vm.Arguments, p.VMArguments)
	if p.MemoryMB > 0 && vm.MaxHeapArgument != "" && !slices.ContainsFunc(options, vm.sizesHeap) {
		c.HeapMB = heapMB(p.MemoryMB)
		c.Argv = append(c.Argv, fmt.Sprintf("%s%dm", vm.MaxHeapArgument, c.HeapMB))
	}
	c.Argv = slices.Concat(c.Argv, options, []string{vm.ClasspathArgument, classpath, launcherClass, p.Outcome}, p.Arguments)
	return c, nil
}

// sizesHeap also counts a least size, since the JVM does not start if that is above the bound.
func (vm JVM) sizesHeap(option string) bool {
	return slices.ContainsFunc([]string{vm.MaxHeapArgument, "-Xmx", "-Xms", "-XX:MaxHeapSize", "-XX:InitialHeapSize", "-XX:MinHeapSize", "-XX:MaxRAM"},
		func(prefix string) bool { return strings.HasPrefix(option, prefix) })
}

// heapMB leaves room for the JVM itself, and for the collector's tables, which grow with the heap.
func heapMB(memoryMB int64) int64 {
	const jvmMB, leastMB = 64, 16
	return max(memoryMB-memoryMB/8-jvmMB, memoryMB/2, leastMB)
}

func (vm JVM) classpath(p Program) (string, error) {
	var entries []string
	for _, entry := range slices.Concat([]string{p.Launcher}, vm.Classpath, []string{entryFor(p.Executable, p.Arguments[0])}, p.Jars) {
		if strings.Contains(entry, vm.Separator) {
			return "", fmt.Errorf("%.200s cannot be on Java's class path, whose entries are separated by %q", entry, vm.Separator)
		}
		if entry != "" && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return strings.Join(entries, vm.Separator), nil
}

// entryFor returns the class path entry that holds an executable: an archive itself, or the root of a class file's package.
func entryFor(executable, mainClass string) string {
	if !strings.HasSuffix(strings.ToLower(executable), ".class") {
		return executable
	}
	slashed := "/" + strings.ReplaceAll(executable, `\`, "/")
	root, inPackage := strings.CutSuffix(slashed, "/"+strings.ReplaceAll(mainClass, ".", "/")+".class")
	if !inPackage {
		root = slashed[:strings.LastIndex(slashed, "/")]
	}
	if root == "" {
		return "."
	}
	return executable[:len(root)] // with the separator at its end, which a drive or the root needs
}

// Environment adds a locale to variables that have none, if the command line is not ASCII. The JVM would garble it.
func (c Command) Environment(variables []string) []string {
	beyondASCII := func(word string) bool { return strings.ContainsFunc(word, func(r rune) bool { return r > '\x7f' }) }
	setsLocale := func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "LANG" || name == "LC_ALL" || name == "LC_CTYPE"
	}
	if slices.ContainsFunc(c.Argv, beyondASCII) && !slices.ContainsFunc(variables, setsLocale) {
		return append(slices.Clip(variables), "LC_CTYPE=C.UTF-8")
	}
	return variables
}
