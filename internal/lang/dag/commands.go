package dag

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/paths"
)

const allNodes = "ALL_NODES"

// nodes reads a node's name, or ALL_NODES. It returns what applies a change, once the rest of the line has been read.
func (s *scope) nodes(c *command, forFinal bool) (change func(func(*Node))) {
	name, ids := c.word("the node"), s.own
	all := strings.EqualFold(name, allNodes)
	if !all {
		id, splice, ok := s.resolve(c, name)
		ids = nil
		switch {
		case !ok: // which has been reported
		case splice != nil:
			c.fail("say it inside the splice, with ALL_NODES if you like", "%s is a splice, and not a node", name)
		case s.Nodes[id].Kind == Final && !forFinal:
			c.fail("", "this command cannot name %s, which is the FINAL node", name)
		default:
			ids = []ID{id}
		}
	}
	return func(apply func(*Node)) {
		c.end()
		for _, id := range ids {
			if node := &s.Nodes[id]; c.problem == nil && (!all || node.Kind == Work) {
				apply(node)
			}
		}
	}
}

func (s *scope) retry(c *command) {
	change := s.nodes(c, false)
	times, unless := c.retries()
	change(func(n *Node) { n.Retries, n.UnlessExit = times, unless })
}

// retries reads what follows the node of a RETRY.
func (c *command) retries() (times int32, unlessExit *int) {
	times = int32(c.number("the number of retries", 0))
	if c.takes("UNLESS-EXIT") {
		unlessExit = new(c.number("the status", math.MinInt32))
	}
	return times, unlessExit
}

func (s *scope) priority(c *command) {
	change, priority := s.nodes(c, false), c.number("the priority", math.MinInt32)
	change(func(n *Node) { n.Priority = int32(priority) })
}

func (s *scope) done(c *command) { s.nodes(c, false)(func(n *Node) { n.Done = true }) }

func (s *scope) preSkip(c *command) {
	change, status := s.nodes(c, true), c.number("the status", 1)
	change(func(n *Node) { n.PreSkip = &status })
}

func (s *scope) abort(c *command) {
	change, abort := s.nodes(c, false), &Abort{Value: c.number("the status", math.MinInt32)}
	if abort.Return = abort.Value & 0xff; c.takes("RETURN") {
		if abort.Return = c.number("the DAG's status", 0); abort.Return > 0xff {
			c.fail("", "an exit status is at most 255")
		}
	}
	change(func(n *Node) { n.Abort = abort })
}

func (s *scope) tolerance(c *command) {
	change, t := s.nodes(c, true), &Tolerance{}
	if t.Percent = strings.HasSuffix(c.peek(), "%"); t.Percent {
		c.rest = strings.Replace(c.rest, "%", "", 1)
	}
	t.Failures = c.number("the number of failures", 0)
	t.FailFast = c.takes("FAIL-FAST")
	t.Wait = !t.FailFast && c.takes("WAIT")
	change(func(n *Node) { n.Tolerance = t })
}

func (s *scope) savePoint(c *command) {
	change, file := s.nodes(c, true), ""
	if c.more() {
		file = c.path("the file")
	}
	change(func(n *Node) {
		if n.SavePoint = file; file == "" {
			n.SavePoint = fileNameOf(n.Name) + "-" + filepath.Base(c.pos.File) + ".save"
		}
		n.SavePoint = SavePath(n.SavePoint)
	})
}

// fileNameOf returns a node's name without what this system's file names cannot have.
func fileNameOf(node string) string {
	name := []byte(node) // which need not be UTF-8
	for i, c := range name {
		if c == '/' || paths.Local == paths.Windows && strings.IndexByte(paths.Forbidden, c) >= 0 {
			name[i] = '_'
		}
	}
	return string(name)
}

// SavePath returns where a save point file is. One with no directory is in save_files.
func SavePath(file string) string {
	if file == filepath.Base(file) {
		return filepath.Join("save_files", file)
	}
	return file
}

// categoryNamed keeps a splice's categories apart from others', unless they start with a plus.
func (s *scope) categoryNamed(name string) int32 {
	if !strings.HasPrefix(name, "+") && s.spliced {
		name = s.prefix + name
	}
	if s.categories[name] == 0 {
		s.categories[name], s.Categories = int32(len(s.Categories)), append(s.Categories, Category{name, -1})
	}
	return s.categories[name]
}

func (s *scope) category(c *command) {
	change, category := s.nodes(c, false), s.categoryNamed(c.word("the category"))
	change(func(n *Node) { n.Category = category })
}

func (s *scope) maxJobs(c *command) {
	category := s.categoryNamed(c.word("the category"))
	// The outer file is obeyed last, and so wins.
	s.Categories[category].MaxJobs = c.number("the limit", 1)
	c.end()
}

func (s *scope) script(c *command) {
	script := &Script{DeferSeconds: -1}
	if c.takes("DEFER") {
		script.DeferStatus, script.DeferSeconds = c.number("the status", math.MinInt32), c.number("the time", 0)
	}
	if c.takes("DEBUG") {
		script.DebugFile = c.path("the file")
		stream := strings.ToUpper(c.word("the stream"))
		if script.DebugOut, script.DebugErr = stream == "STDOUT" || stream == "ALL", stream == "STDERR" || stream == "ALL"; !script.DebugOut && !script.DebugErr {
			c.misused("%.40q is not a stream", stream)
		}
	}
	word := c.word("PRE, POST or HOLD")
	when := slices.IndexFunc([]When{Pre, Post, Hold}, func(w When) bool { return strings.EqualFold(w.String(), word) })
	if when < 0 {
		c.misused("%.40q is not PRE, POST or HOLD", word)
		return
	}
	change := s.nodes(c, true)
	script.Argv = append([]string{c.path("the program")}, strings.Fields(c.rest)...)
	c.rest = ""
	change(func(n *Node) { n.Scripts[when] = script })
}
