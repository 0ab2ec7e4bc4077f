package dag

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

const allNodes = "ALL_NODES"

// A keyword starts a command. One with no apply defines nodes; the others are obeyed when their file's nodes all exist.
type keyword struct {
	name, usage string
	apply       func(*scope, *command)
}

var keywords = []keyword{
	{"JOB", "JOB NAME FILE [DIR DIRECTORY] [NOOP] [DONE]", nil},
	{"PARENT", "PARENT NAME... CHILD NAME...", (*scope).strongLink},
	{"VARS", `VARS NAME [PREPEND|APPEND] MACRO="VALUE"...`, (*scope).vars},
	{"RETRY", "RETRY NAME TIMES [UNLESS-EXIT STATUS]", (*scope).retry},
	{"SCRIPT", "SCRIPT [DEFER STATUS SECONDS] [DEBUG FILE STDOUT|STDERR|ALL] PRE|POST|HOLD NAME PROGRAM [ARGUMENT...]", (*scope).script},
	{"PRIORITY", "PRIORITY NAME NUMBER", (*scope).priority},
	{"CATEGORY", "CATEGORY NAME CATEGORY", (*scope).category},
	{"MAXJOBS", "MAXJOBS CATEGORY NUMBER", (*scope).maxJobs},
	{"DONE", "DONE NAME", (*scope).done},
	{"PRE_SKIP", "PRE_SKIP NAME STATUS", (*scope).preSkip},
	{"ABORT-DAG-ON", "ABORT-DAG-ON NAME STATUS [RETURN STATUS]", (*scope).abort},
	{"TOLERANCE", "TOLERANCE NAME FAILURES[%] [FAIL-FAST|WAIT]", (*scope).tolerance},
	{"SAVE_POINT_FILE", "SAVE_POINT_FILE NAME [FILE]", (*scope).savePoint},
	{"WEAK", "WEAK PARENT NAME... CHILD NAME...", (*scope).weakLink},
	{"NODE", "NODE NAME FILE [DIR DIRECTORY] [NOOP] [DONE]", nil},
	{"SUBDAG", "SUBDAG EXTERNAL NAME FILE [DIR DIRECTORY] [NOOP] [DONE]", nil},
	{"FINAL", "FINAL NAME FILE [DIR DIRECTORY] [NOOP]", nil},
	{"SERVICE", "SERVICE NAME FILE [DIR DIRECTORY] [NOOP]", nil},
	{"PROVISIONER", "PROVISIONER NAME FILE [DIR DIRECTORY]", nil},
	{"SUBMIT-DESCRIPTION", "SUBMIT-DESCRIPTION NAME {, its lines, and }", nil},
	{"SPLICE", "SPLICE NAME FILE [DIR DIRECTORY]", nil},
	{"INCLUDE", "INCLUDE FILE", nil},
	{"CONNECT", "CONNECT SPLICE SPLICE", (*scope).connect},
	{"PIN_IN", "PIN_IN NAME NUMBER", (*scope).pinIn},
	{"PIN_OUT", "PIN_OUT NAME NUMBER", (*scope).pinOut},
	{"CONFIG", "CONFIG FILE", (*scope).config},
	{"ENV", "ENV GET NAME... or ENV SET NAME=VALUE;...", (*scope).env},
	{"SET_JOB_ATTR", "SET_JOB_ATTR NAME = EXPRESSION", (*scope).jobAttribute},
	{"REJECT", "REJECT", (*scope).reject},
	{"DOT", "DOT FILE [UPDATE|DONT-UPDATE] [OVERWRITE|DONT-OVERWRITE] [INCLUDE FILE]", (*scope).dot},
	{"NODE_STATUS_FILE", "NODE_STATUS_FILE FILE [SECONDS] [ALWAYS-UPDATE]", (*scope).statusFile},
	{"JOBSTATE_LOG", "JOBSTATE_LOG FILE", (*scope).jobStates},
}

// lookUp ignores letter case, and takes - and _ for the same.
func lookUp(word string) *keyword {
	for i := range keywords {
		if name := keywords[i].name; len(name) == len(word) &&
			(strings.EqualFold(name, word) || strings.ContainsAny(name, "-_") && strings.EqualFold(strings.ReplaceAll(name, "-", "_"), strings.ReplaceAll(word, "-", "_"))) {
			return &keywords[i]
		}
	}
	return nil
}

func unknownKeyword(c *command) (remedy string) {
	names := make([]string, len(keywords))
	for i, k := range keywords {
		names[i] = k.name
	}
	switch nearest, ok := source.Nearest(c.peek(), slices.Values(names)); {
	case strings.EqualFold(c.peek(), "DATA"):
		return "Stork has been retired; use a JOB with URLs in transfer_input_files"
	case strings.HasPrefix(strings.TrimSpace(c.rest[len(c.peek()):]), "=") || strings.Contains(c.peek(), "="):
		return "a line of a submit file belongs between { and }, or in a file for condor_submit"
	case ok:
		return "did you mean " + nearest + "?"
	}
	return ""
}

// nodes reads a node's name, or ALL_NODES. It returns what applies a change, once the rest of the line has been read.
func (s *scope) nodes(c *command, forFinal bool) (change func(func(*Node))) {
	name, ids := c.word("the node"), s.own
	all := strings.EqualFold(name, allNodes)
	if !all {
		id, splice, ok := s.resolve(c, name)
		if ids = nil; splice != nil {
			c.fail("say it inside the splice, with ALL_NODES if you like", "%s is a splice, and not a node", name)
		} else if ok && s.Nodes[id].Kind == Final && !forFinal {
			c.fail("", "this command cannot name %s, which is the FINAL node", name)
		} else if ok {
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
	change, times := s.nodes(c, false), c.number("the number of retries", 0)
	var unless *int
	if c.takes("UNLESS-EXIT") {
		unless = new(c.number("the status", math.MinInt32))
	}
	change(func(n *Node) { n.Retries, n.UnlessExit = int32(times), unless })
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

func (s *scope) vars(c *command) {
	change, place := s.nodes(c, true), Usual
	if c.takes("PREPEND") {
		place = Prepend
	} else if c.takes("APPEND") {
		place = Append
	}
	if !c.more() {
		c.misused("the macro is missing")
	}
	var vars []Var
	for c.more() && c.rest[0] != '#' {
		vars = append(vars, Var{Name: c.macroName(), Value: c.quoted(), Place: place})
	}
	change(func(n *Node) {
		if n.Vars == nil {
			n.Vars = slices.Clip(vars) // shared, until a node gets more
		} else {
			n.Vars = append(n.Vars, vars...)
		}
	})
}

func (c *command) macroName() string {
	name, _, assigned := strings.Cut(c.rest, "=")
	if !assigned {
		c.misused("%.40q has no =", c.peek())
		return ""
	}
	c.skip(len(name) + 1)
	name = strings.TrimSpace(name)
	bare := strings.TrimPrefix(name, "+")
	if bare == "" || strings.ContainsFunc(bare, func(r rune) bool {
		return r != '_' && r != '.' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	}) {
		c.fail("use letters, digits and _", "%.40q cannot be the name of a macro", name)
	} else if len(name) >= len("queue") && strings.EqualFold(name[:len("queue")], "queue") {
		c.fail("", "the name of a macro cannot start with queue")
	}
	return name
}

// quoted reads a value in which a backslash makes a quote or a backslash plain.
func (c *command) quoted() string {
	if !strings.HasPrefix(c.rest, `"`) {
		c.misused(`the value %.40s is not between straight double quotes`, c.peek())
		return ""
	}
	for i, escapes := 1, false; i < len(c.rest); i++ {
		if c.rest[i] == '\\' {
			i, escapes = i+1, true
		} else if value := c.rest[1:i]; c.rest[i] == '"' {
			if c.skip(i + 1); escapes {
				return unescape(value)
			}
			return value
		}
	}
	c.misused("the value %.40s lacks its closing quote", c.rest)
	return ""
}

func unescape(value string) string {
	plain := make([]byte, 0, len(value))
	for i := 0; i < len(value); i++ {
		if value[i] == '\\' && (value[i+1] == '\\' || value[i+1] == '"') {
			i++
		}
		plain = append(plain, value[i])
	}
	return string(plain)
}
