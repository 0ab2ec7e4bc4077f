package dag

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

// Options says how files are found. All paths in the result are named from Dir.
type Options struct {
	Dir       string // "" for the working directory
	UseDagDir bool   // each file's paths start from its own directory
	KeepNames bool   // of several files' nodes, which otherwise get "0.", "1." and so on
	// Read returns a file's text. Nil stands for this machine's files.
	Read func(path string) (string, error)
}

type loader struct {
	*DAG
	Options
	problems   source.Problems
	reading    []string // the files that are open, outermost first
	splices    []*scope // byName has each as -1 minus its place here
	categories map[string]int32
	linked     []uint8 // for each node, hasParent and hasChild
	lines      int     // so far
	hints      int     // nearest names that may still be looked for
}

// Load reads DAG files as one workflow. An error is a [source.Problems], with all that is wrong.
func Load(files []string, options Options) (*DAG, error) {
	const hints = 5
	if options.Read == nil {
		options.Read = readFile
	}
	l := &loader{
		DAG:     &DAG{Files: files, Categories: []Category{{MaxJobs: -1}}, byName: map[string]ID{}},
		Options: options, categories: map[string]int32{}, hints: hints,
	}
	for i, file := range files {
		s := &scope{loader: l}
		if len(files) > 1 && !options.KeepNames {
			s.prefix = strconv.Itoa(i) + "."
		}
		if options.UseDagDir {
			s.dir, file = filepath.Dir(file), filepath.Base(file)
		}
		s.load(file, source.Pos{})
	}
	if l.problems.Err() == nil {
		l.index()
		l.findCycle()
	}
	l.problems.Sort()
	if err := l.problems.Err(); err != nil {
		return nil, err
	}
	l.Warnings = l.problems
	return l.DAG, nil
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return source.ReadText(file)
}

// Within returns the path of a file that is named from a directory.
func Within(dir, file string) string { return paths.Within(dir, file) }

type postponed struct {
	pos  source.Pos
	rest string
	*keyword
}

func (s *scope) load(file string, from source.Pos) {
	s.read(file, from)
	for _, id := range s.own {
		if node := &s.Nodes[id]; !node.SubDAG && node.Inline == nil {
			node.Inline = s.descriptions[node.Submit]
		}
	}
	for i, c := 0, new(command); i < len(s.later); i++ {
		p := s.later[i]
		*c = command{pos: p.pos, rest: p.rest, usage: p.usage}
		p.apply(s, c)
		s.conclude(c)
	}
	s.later = nil
}

// maxLines keeps files that include each other many times over from taking for ever.
const maxLines = 10 * MaxNodes

func (s *scope) read(file string, from source.Pos) {
	path := Within(s.dir, file)
	if at := slices.Index(s.reading, filepath.Clean(path)); at >= 0 {
		s.problems.Add(from, "the files include each other without end: "+strings.Join(append(slices.Clone(s.reading[at:]), path), " -> "), "")
		return
	}
	const openingCost = 1000 // lines
	if s.lines += openingCost; len(s.reading) > MaxDepth || s.lines > maxLines {
		s.problems.Add(from, fmt.Sprintf("includes and splices may be %d deep, and have %d lines in all", MaxDepth, maxLines), "")
		s.lines = maxLines
		return
	}
	text, err := s.Read(Within(s.Dir, path))
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		s.problems.Add(from, fmt.Sprintf("cannot read %s: %v", path, err), "")
		return
	}
	s.reading = append(s.reading, filepath.Clean(path))
	defer func() { s.reading = s.reading[:len(s.reading)-1] }()
	s.makeRoom(text)
	for in, c := linesOf(path, text), new(command); s.lines < maxLines && len(s.Nodes) <= MaxNodes; s.lines++ {
		var ok bool
		if *c, ok = in.next(); !ok {
			return
		}
		s.take(c, in)
	}
	s.problems.Add(source.Pos{File: path}, fmt.Sprintf("a DAG may have %d nodes and %d lines", MaxNodes, maxLines), "")
}

// makeRoom guesses what a file holds, since growing to a million nodes step by step would take most of the time.
func (s *scope) makeRoom(text string) {
	var nodes, links, others int
	for line := range strings.Lines(text) {
		switch line[0] | 0x20 {
		case 'j':
			nodes++
		case 'p':
			links++
		case 'v', 'r', 's', 'c':
			others++
		}
	}
	if nodes = min(nodes, MaxNodes); len(s.byName) == 0 {
		s.byName = make(map[string]ID, nodes)
	}
	s.Nodes, s.Links, s.later = slices.Grow(s.Nodes, nodes), slices.Grow(s.Links, links), slices.Grow(s.later, links+others)
}

func (s *scope) take(c *command, in *lines) {
	switch k := lookUp(c.peek()); {
	case k == nil:
		c.fail(unknownKeyword(c), "%.40q is not a DAG command", c.peek())
	case k.apply != nil:
		c.skip(len(k.name))
		s.later = append(s.later, postponed{c.pos, c.rest, k})
	default:
		c.skip(len(k.name))
		c.usage = k.usage
		s.define(k.name, c, in)
	}
	s.conclude(c)
}

func (s *scope) conclude(c *command) {
	if c.problem != nil {
		s.problems.Append(*c.problem)
	}
}
