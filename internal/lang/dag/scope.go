package dag

import (
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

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
