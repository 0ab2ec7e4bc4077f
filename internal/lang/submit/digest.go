package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// maxDigestLines bounds the work on one job that is not expansion, since nothing interrupts that.
const maxDigestLines = 10_000

// A Digest is how HTCondor's own submit describes a late cluster. A daemon may expand it: that reads no file, runs no
// command, and sees no environment or configuration.
type Digest struct {
	Cluster int
	Shared  job.Packed // the ad that the client made from the first item
	Text    string     // the commands that change from job to job, other macros, and a queue statement
	Items   []string
}

// Expand gives each job as its differences from the shared ad.
//
// The text lacks most commands, so it cannot make whole ads. It is made into one for the first item, as the client did,
// and a job gets only the attributes that come out otherwise.
func (d Digest) Expand(ctx context.Context, now time.Time, emit func(own job.Packed) error) error {
	description, err := d.describe(now)
	if err != nil {
		return err
	}
	b, s := newBuilder(description, nil), &description.statements[0]
	b.cluster = d.Cluster
	b.table.Pulse = func() error {
		// A digest can make up names without end, and nobody asks which were used.
		clear(b.used)
		clear(b.trace.Names)
		return ctx.Err()
	}
	b.touchAll()
	b.enter(s)
	if err := b.problems.Err(); err != nil {
		return err
	}
	b.takeRow(0)
	b.build()
	b.share()
	b.problems, b.refusals, b.failed = nil, nil, false // the client has judged that job, and with all its commands
	clear(b.repeats)

	changing := map[*cell]string{} // with the text that the shared ad has
	first, stride, rows := s.slice.over(len(s.items))
	for i := range rows {
		b.takeRow(first + i*stride)
		for b.step = 0; b.step < s.count; b.step++ {
			b.build()
			own := d.differences(ctx, b, changing)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if b.failed {
				b.addRefusals()
				return fmt.Errorf("job %d: %w", b.proc, b.problems.Err())
			}
			if err := emit(own); err != nil {
				return err
			}
			b.proc++
		}
	}
	return nil
}

// differences returns the current job's own ad. What has changed once is compared with the client's value from then
// on, since a random one is not the same in both first jobs.
func (d Digest) differences(ctx context.Context, b *builder, changing map[*cell]string) job.Packed {
	var own job.Changes
	for _, c := range b.ordered {
		if c.current == c.shared && len(changing) == 0 {
			continue
		}
		inherited, known := changing[c]
		switch {
		case !known && (same(c.current, c.shared) || b.needsClient(c.name)):
			continue
		case ctx.Err() != nil: // each search of the shared ad may be long
			return ""
		case !known:
			inherited, _ = d.Shared.Text(c.name)
			changing[c] = inherited
		}
		if value := d.completed(c, inherited); value != cmp.Or(inherited, "undefined") {
			own.Raw(c.name, value)
		}
	}
	return own.Packed()
}

// needsClient reports whether only the client could work out a cell, from its files or from commands that a digest leaves out.
func (b *builder) needsClient(name string) bool {
	return strings.HasPrefix(name, private) || name == "Requirements" || name == "TransferInputSizeMB" || name == "DiskUsage" && b.inputs["disk_usage"] == nil
}

// completed returns a cell's text. A list keeps what the client added to it: the variables of getenv, or a Java job's class.
func (d Digest) completed(c *cell, inherited string) string {
	split, join := splitFiles, func(files []string) string { return strings.Join(files, ",") }
	switch {
	case c.name == "Environment":
		split, join = func(text string) []string { entries, _ := words.SplitEnvironment(text); return entries }, words.JoinEnvironment
	case c.name == "TransferInput":
	case c.current == nil:
		return "undefined"
	default:
		return c.current.String()
	}
	list := func(e *classad.Expr) []string {
		value, _ := e.Constant()
		text, _ := value.AsString()
		return split(text)
	}
	theirs, _ := classad.Parse(inherited) // one that is absent adds nothing
	first := map[string]bool{}
	for _, entry := range list(c.shared) {
		first[entry] = true
	}
	added := slices.DeleteFunc(list(theirs), func(entry string) bool { return first[entry] })
	return text(join(append(added, list(c.current)...))).String()
}

// describe reads the text itself, since a [macro.Reader] would obey "include".
func (d Digest) describe(now time.Time) (*Description, error) {
	s, dir := statement{pos: source.Pos{File: "the submit file"}}, job.Of(d.Shared).Text("Iwd")
	queue, given := "", map[*command]bool{}
	for rest := d.Text; rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, assigns := strings.Cut(line, "=")
		if arguments, ok := cutPrefixFold(line, "queue "); ok {
			queue = arguments
			continue
		} else if trim(line) == "" {
			continue
		} else if !assigns {
			return nil, fmt.Errorf("a submit digest cannot have the line %.80q", line)
		}
		if bare, long := strings.CutSuffix(name, "@"); long {
			value, rest, _ = strings.Cut(rest, "\n@"+value+"\n")
			name = bare
		}
		if name = trim(name); strings.EqualFold(name, "FACTORY.Iwd") {
			dir = value
		}
		if len(s.definitions) == maxDigestLines {
			return nil, fmt.Errorf("a late cluster's submit file may define at most %d names", maxDigestLines)
		}
		given[findCommand(strings.ToLower(name))] = true
		s.definitions = append(s.definitions, definition{name, trim(value), s.pos})
	}
	s.definitions = append(s.definitions, d.context(given, s.pos)...)
	if err := d.readQueue(queue, &s); err != nil {
		return nil, err
	}
	none := func(string) string { return "" }
	return &Description{
		host: Host{Dir: dir, Now: now, Files: unseenFiles{}, Knob: none, RawKnob: none}, options: Options{SkipFileChecks: true},
		statements: []statement{s}, used: map[string]bool{},
	}, nil
}

func (d Digest) readQueue(arguments string, s *statement) error {
	q, err := parseQueue(arguments)
	if err != nil {
		return fmt.Errorf("queue: %w", err)
	}
	s.count, s.variables, s.items, s.slice = int(min(q.count, job.MaxPerSubmit+1)), q.variables, d.Items, q.slice
	switch {
	case q.keyword == "":
		s.items = []string{""}
	case q.keyword != "from" || len(d.Items) == 0:
		return errors.New("the items of a late cluster must come with its submit, since the schedd reads no user's file")
	case s.variables == nil:
		s.variables = []string{"Item"}
	}
	if _, _, rows := s.slice.over(len(s.items)); int64(rows)*int64(s.count) > job.MaxPerSubmit {
		return fmt.Errorf("one submit may queue at most %d jobs", job.MaxPerSubmit)
	}
	return nil
}

// context restores, from the shared ad, the constant commands that bear on what others mean.
func (d Digest) context(given map[*command]bool, pos source.Pos) (definitions []definition) {
	for name := range strings.FieldsSeq(`executable transfer_executable initialdir should_transfer_files when_to_transfer_output
		docker_image container_image transfer_container machine_count request_memory request_gpus max_retries success_exit_code
		accounting_group accounting_group_user aws_access_key_id_file aws_secret_access_key_file transfer_plugins`) {
		c := findCommand(name)
		attribute := c.attribute
		if name == "accounting_group" {
			attribute = "AcctGroup"
		}
		if e := d.Shared.Lookup(classad.NameOf(attribute)); e != nil && !given[c] {
			constant, _ := e.Constant()
			value, isText := constant.AsString()
			if !isText {
				value = e.OldString()
			}
			definitions = append(definitions, definition{name, macro.Escape(value), pos})
		}
	}
	return definitions
}

// errUnseen says that a file is to be taken on trust.
var errUnseen = errors.New("a user's file cannot be read from here")

type unseenFiles struct{}

func (unseenFiles) Stat(string) (fs.FileInfo, error)      { return nil, errUnseen }
func (unseenFiles) ReadDir(string) ([]fs.DirEntry, error) { return nil, errUnseen }
func (unseenFiles) Open(string) (io.ReadCloser, error)    { return nil, errUnseen }
func (unseenFiles) Access(string, bool) error             { return errUnseen }
