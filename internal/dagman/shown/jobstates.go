package shown

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// NoJob is the id that HTCondor gives the job of a node that has none.
const NoJob = "0.2147483647"

// JobStates makes the lines of a JOBSTATE_LOG.
//
// A recovery replays the whole run, including what happened while no DAGMan ran. So the log itself says
// which of those lines it has, and which sequence numbers the tries were given.
type JobStates struct {
	dag     *dag.DAG
	tagOf   func(*dag.Node) string
	pending []byte
	blanks  *strings.Replacer

	sequence int
	tries    map[dag.ID]*try  // that are under way
	numbered map[string][]int // by earlier processes of this run: the sequence numbers of each node's tries
	written  map[entry]bool   // likewise
}

type try struct {
	number, sequence int
	tag, lastJob     string
}

type entry struct {
	event, id string
	sequence  int
}

// NewJobStates returns those of a run that starts afresh. TagOf returns a node's tag, or "" if it has none so far.
func NewJobStates(d *dag.DAG, tagOf func(*dag.Node) string) *JobStates {
	return &JobStates{
		dag: d, tagOf: tagOf, tries: map[dag.ID]*try{}, numbered: map[string][]int{}, written: map[entry]bool{},
		blanks: strings.NewReplacer(" ", "_", "\t", "_", "\r", "_", "\v", "_", "\f", "_"),
	}
}

// Read takes the log so far, before anything else is told. A run that recovers goes on with the lines at its end,
// and one that resumes from a rescue file goes on with its sequence numbers.
func (j *JobStates) Read(log io.Reader, recovers, resumes bool) error {
	started := false // on the line before
	for lines := bufio.NewReaderSize(log, bufferSize); ; {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			if line != "" {
				j.pending = append(j.pending, '\n') // a crash cut it short
			}
			break
		} else if err != nil {
			return err
		}
		fields := strings.Split(strings.TrimSpace(line), " ")
		var own string
		if len(fields) > 3 && fields[2] == "***" {
			own = fields[3]
		}
		if started && own != "RECOVERY_STARTED" || own == "DAGMAN_FINISHED" {
			j.forgetRun(resumes)
		}
		if started = own == "DAGMAN_STARTED"; own == "" && len(fields) == 7 {
			j.remember(fields, recovers)
		}
	}
	if started || !recovers {
		j.forgetRun(resumes)
	}
	return nil
}

func (j *JobStates) forgetRun(resumes bool) {
	if j.numbered, j.written = map[string][]int{}, map[entry]bool{}; !resumes {
		j.sequence = 0
	}
}

func (j *JobStates) remember(fields []string, recovers bool) {
	sequence, err := strconv.Atoi(fields[6])
	if j.sequence = max(j.sequence, sequence); err != nil || !recovers {
		return
	}
	j.written[entry{fields[2], fields[3], sequence}] = true
	if node := fields[1]; !slices.Contains(j.numbered[node], sequence) {
		j.numbered[node] = append(j.numbered[node], sequence)
	}
}

// Own adds a line about DAGMan itself.
func (j *JobStates) Own(now time.Time, what string) {
	j.pending = fmt.Appendf(j.pending, "%d INTERNAL *** %s ***\n", now.Unix(), what)
}

// Lines returns those added since the last call. They are valid until the next is added.
func (j *JobStates) Lines() []byte {
	lines := j.pending
	j.pending = j.pending[:0]
	return lines
}

// Tell adds the lines for a note.
func (j *JobStates) Tell(now time.Time, note engine.Note) {
	node := &j.dag.Nodes[note.Node]
	// A node with no jobs leaves nothing to recall, so it may be passed again after the replay.
	again := note.Replayed || note.What == engine.JobsEnded && node.Noop
	add := func(event, id string) {
		if t := j.try(note); !again || !j.written[entry{event, id, t.sequence}] {
			j.pending = fmt.Appendf(j.pending, "%d %s %s %s %s - %d\n", now.Unix(), j.blanks.Replace(node.Name), event, id, cmp.Or(t.tag, "-"), t.sequence)
		}
	}
	switch note.What {
	case engine.ScriptStarted, engine.ScriptEnded:
		if note.When != dag.Hold {
			tellScript(add, node, note, j.try(note).lastJob)
		}
	case engine.Submitted:
		if t := j.try(note); t.tag == "" { // its PRE script may have written the description
			t.tag = j.blanks.Replace(j.tagOf(node))
		}
		for proc := range note.Outcome.Jobs {
			add("SUBMIT", job.ID{Cluster: note.Outcome.Cluster, Proc: proc}.String())
		}
	case engine.SubmitRefused, engine.SubmitFailed:
		add("SUBMIT_FAILURE", "-")
	case engine.JobChanged:
		if event := note.Job.EventName(); event != "" {
			add(event, note.Job.ID.String())
		}
	case engine.JobsEnded:
		if j.try(note).lastJob = note.Job.ID.String(); node.Noop {
			j.try(note).lastJob = NoJob
			add("SUBMIT", NoJob)
			add("JOB_TERMINATED", NoJob)
		}
		add("JOB_"+verdict(note.Outcome), strconv.Itoa(note.Outcome.Status))
	case engine.NodeDone, engine.NodeFailed:
		delete(j.tries, note.Node)
	}
}

func tellScript(add func(event, id string), node *dag.Node, note engine.Note, id string) {
	script := note.When.String() + "_SCRIPT_"
	if note.What == engine.ScriptStarted {
		add(script+"STARTED", id)
		return
	}
	if note.When == dag.Post {
		add(script+"TERMINATED", id)
	}
	if add(script+verdict(note.Outcome), id); Skips(node, note) {
		add("PRESKIP", NoJob)
	}
}

// Skips reports whether a script's end is the one that the node's PRE_SKIP names.
func Skips(node *dag.Node, note engine.Note) bool {
	return note.When == dag.Pre && node.PreSkip != nil && *node.PreSkip == note.Outcome.Status
}

func verdict(outcome engine.Outcome) string {
	if outcome.Status == 0 {
		return "SUCCESS"
	}
	return "FAILURE"
}

func (j *JobStates) try(note engine.Note) *try {
	if t := j.tries[note.Node]; t != nil && t.number == note.Try {
		return t
	}
	node := &j.dag.Nodes[note.Node]
	t := &try{number: note.Try, tag: j.blanks.Replace(j.tagOf(node)), lastJob: "-"}
	if earlier := j.numbered[j.blanks.Replace(node.Name)]; note.Try < len(earlier) {
		t.sequence = earlier[note.Try]
	} else {
		j.sequence++
		t.sequence = j.sequence
	}
	j.tries[note.Node] = t
	return t
}

// Tag finds a node's tag in its description. No macro is expanded, since the tag is needed before the submit.
func Tag(description string) string {
	value := func(name string) (last string) {
		for line := range strings.Lines(description) {
			if key, text, ok := strings.Cut(line, "="); ok && attributeKey(key) == attributeKey(name) {
				last = strings.Trim(text, " \t\r\n\"'")
			}
		}
		return last
	}
	return value(cmp.Or(value("+job_tag_name"), "+pegasus_site"))
}

func attributeKey(key string) string {
	key = strings.ToLower(strings.TrimSpace(key))
	if name, ok := strings.CutPrefix(key, "my."); ok {
		return "+" + name
	}
	return key
}
