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

// A scope is one file with its includes: a DAG that was named, or a splice.
type scope struct {
	*loader
	prefix, dir  string
	spliced      bool
	own          []ID // without those of its splices
	descriptions map[string]*Description
	later        []postponed // the commands that need the nodes
	first, last  []ID        // of a splice: its nodes with no parent, and with no child
	pins         [2]map[int][]ID
}

type postponed struct {
	pos  source.Pos
	rest string
	*keyword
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
	if k := lookUp(c.peek()); k == nil {
		c.fail(unknownKeyword(c), "%.40q is not a DAG command", c.peek())
	} else if c.word(""); k.apply != nil {
		s.later = append(s.later, postponed{c.pos, c.rest, k})
	} else {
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

// define obeys the commands that bring nodes into being.
func (s *scope) define(keyword string, c *command, in *lines) {
	switch keyword {
	case "INCLUDE":
		file := c.path("the file")
		if c.end(); c.problem == nil {
			s.read(file, c.pos)
		}
	case "SPLICE":
		s.splice(c)
	case "SUBMIT-DESCRIPTION":
		name, description := c.word("its name"), inline(c, in)
		if description == nil {
			c.misused("the description is missing")
		} else if earlier := s.descriptions[name]; earlier != nil {
			c.fail("", "the description %s is defined already, at %v", name, earlier.Pos)
		} else if s.descriptions == nil {
			s.descriptions = map[string]*Description{name: description}
		} else {
			s.descriptions[name] = description
		}
		c.end()
	case "SUBDAG":
		if !c.takes("EXTERNAL") {
			c.misused("EXTERNAL is missing")
		}
		s.node(Node{SubDAG: true}, c, in)
	case "FINAL":
		s.node(Node{Kind: Final}, c, in)
	case "PROVISIONER":
		s.node(Node{Kind: Provisioner}, c, in)
	case "SERVICE":
		s.node(Node{Kind: Service}, c, in)
	default:
		s.node(Node{}, c, in)
	}
}

// inline reads a description that starts on this line, if one does. The command goes on after its end.
func inline(c *command, in *lines) *Description {
	opening, end := c.peek(), "}"
	if tag, tagged := strings.CutPrefix(opening, "@="); tagged && tag != "" {
		end = "@" + tag
	} else if opening != "{" {
		return nil
	}
	c.word("")
	description := &Description{Pos: in.pos}
	text, after, closed := in.block(end)
	if description.Text, c.rest = text, strings.TrimSpace(c.rest+" "+after); !closed {
		c.fail("end it with "+end+" on a line of its own", "the description is never closed")
	}
	return description
}

// claim reserves the name of a node or a splice, and returns it in full.
func (s *scope) claim(c *command, id ID) (full string, ok bool) {
	name := c.word("the name")
	full = s.prefix + name
	switch earlier, taken := s.byName[full]; {
	case name == "":
	case strings.Contains(name, "+"):
		c.fail("use another character", "the name %s has a +, which is kept for the nodes of splices", name)
	case strings.EqualFold(name, "PARENT") || strings.EqualFold(name, "CHILD") || strings.EqualFold(name, allNodes):
		c.fail("", "%s is a keyword, and cannot be a name", name)
	case taken && earlier >= 0:
		c.fail("", "node %s is defined already, at %v", name, s.Nodes[earlier].Pos)
	case taken:
		c.fail("", "a splice is named %s already", name)
	default:
		s.byName[full] = id
		return full, true
	}
	return full, false
}

func (s *scope) node(node Node, c *command, in *lines) {
	id, named := ID(len(s.Nodes)), false
	node.Name, named = s.claim(c, id)
	if node.Pos, node.Dir = c.pos, s.dir; !node.SubDAG {
		node.Inline = inline(c, in)
	}
	if node.Inline == nil {
		node.Submit = c.path("the file")
	}
	for c.more() {
		switch {
		case c.takes("DIR"):
			node.Dir = Within(s.dir, c.path("the directory"))
		case c.takes("NOOP"):
			node.Noop = true
		case node.Kind == Work && c.takes("DONE"):
			node.Done = true
		default:
			c.end()
		}
	}
	if !named {
		return
	}
	if node.Kind == Final || node.Kind == Provisioner {
		if earlier, taken := s.Special(node.Kind); taken {
			c.fail("", "a DAG has only one such node, and %s is at %v", s.Nodes[earlier].Name, s.Nodes[earlier].Pos)
		} else if s.spliced {
			c.fail("make it a SUBDAG EXTERNAL", "a splice cannot have such a node")
		}
		s.specials[node.Kind] = id + 1
	}
	s.Nodes, s.linked, s.own = append(s.Nodes, node), append(s.linked, 0), append(s.own, id)
}

func (s *scope) splice(c *command) {
	inner := &scope{loader: s.loader, dir: s.dir, spliced: true}
	s.splices = append(s.splices, inner)
	name, _ := s.claim(c, ID(-len(s.splices)))
	file := c.path("the file")
	if inner.prefix = name + "+"; c.takes("DIR") {
		inner.dir = Within(s.dir, c.path("the directory"))
	}
	if c.end(); c.problem != nil {
		return
	}
	from := len(s.Nodes)
	inner.load(file, c.pos)
	for id := ID(from); int(id) < len(s.Nodes); id++ {
		if s.Nodes[id].Kind == Work && s.linked[id]&hasParent == 0 {
			inner.first = append(inner.first, id)
		}
		if s.Nodes[id].Kind == Work && s.linked[id]&hasChild == 0 {
			inner.last = append(inner.last, id)
		}
	}
}

// resolve returns the node with a name, or the splice.
func (s *scope) resolve(c *command, name string) (ID, *scope, bool) {
	id, ok := s.byName[s.prefix+name]
	if ok && id < 0 {
		return 0, s.splices[-id-1], true
	}
	if !ok && name != "" {
		s.problems.Add(c.pos, fmt.Sprintf("node %.100q is not defined", name), s.suggest(name))
	}
	return id, nil, ok
}

func (s *scope) suggest(name string) string {
	if s.hints--; s.hints < 0 {
		return ""
	}
	nearest, ok := source.Nearest(name, func(yield func(string) bool) {
		for _, id := range s.own {
			if !yield(s.Nodes[id].Name[len(s.prefix):]) {
				return
			}
		}
	})
	if !ok {
		return ""
	}
	return fmt.Sprintf("did you mean %q (line %d)?", nearest, s.Nodes[s.byName[s.prefix+nearest]].Pos.Line)
}
