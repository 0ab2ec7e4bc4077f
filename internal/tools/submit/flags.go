package submit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// A request is what the command line asks for.
type request struct {
	parallel map[int]bool // by cluster, once they are queued
	call     *cli.Call
	file     string // "-" for standard input
	options  submit.Options
	target   pool.Target

	terse, verbose bool
	adFile         string // of a dry run; "-" for standard output
	dump           bool
	interactive    bool
	factory        bool
	firstCluster   int
}

func (r *request) syntax() cli.Syntax {
	return cli.Syntax{
		Summary:  "Queue the jobs of a submit file, or of standard input.",
		Operands: "[NAME=VALUE]... [FILE | -]",
		Operand:  r.operand,
		Flags: []cli.Flag{
			{Name: "fi|le", Args: "FILE", Help: "the submit file", Set: func(use cli.Use) error { return r.setFile(use.Args[0]) }},
			{Name: "a|ppend", Args: "LINE", Help: "read LINE just before each queue statement", Set: r.append},
			{Name: "q|ueue", Args: "WORDS...", Help: "the queue statement, for a file that has none", Set: r.setQueue},
			{Name: "b|atch-name", Args: "NAME", Help: "the name that condor_q groups the jobs under", Set: r.attribute("JobBatchName")},
			{Name: "batch-i|d", Args: "ID", Help: "an identifier for the batch", Set: r.attribute("JobBatchId")},
			{Name: "te|rse", Help: "print only the range of job ids", Set: cli.On(&r.terse)},
			{Name: "v|erbose", Help: "print each job's ad", Set: cli.On(&r.verbose)},
			{Name: "dr|y-run", Options: "cluster=N", Args: "FILE", Help: "write the ads to FILE, or to - for standard output, and queue nothing", Set: r.setDryRun},
			{Name: "du|mp", Args: "FILE", Help: "the same as -dry-run", Set: func(use cli.Use) error { r.dump = true; return r.setDryRun(use) }},
			{Name: "fa|ctory", Help: "have the jobs enter the queue late, as with max_materialize", Set: cli.On(&r.factory)},
			{Name: "max|jobs", Args: "N", Help: "refuse to queue more than N jobs", Set: r.setMaxJobs},
			{Name: "si|ngle-cluster", Help: "refuse to queue more than one cluster", Set: cli.On(&r.options.SingleCluster)},
			{Name: "di|sable", Help: "do not check the job's input and output files", Set: cli.On(&r.options.SkipFileChecks)},
			{Name: "u|nused", Help: "toggle the warnings about macros that nothing uses", Set: r.toggleUnused},
			{Name: "al|low-crlf-script", Help: "accept a script whose #! line has a Windows line end", Set: cli.On(&r.options.AllowCRLF)},
			{Name: "de|bug", Options: "LEVELS", Help: "accepted for scripts; there is no debugging output", Set: r.debug},
			{Name: "s|pool", Help: "send the inputs now, and leave the outputs for condor_transfer_data", Set: cli.On(&r.options.Spool)},
			{Name: "i|nteractive", Help: "queue one job that is a shell, and open that", Set: cli.On(&r.interactive)},
			query.NameFlag(&r.target),
			{Name: "r|emote", Args: "SCHEDD", Help: "the same as -name SCHEDD -spool", Set: r.setRemote},
			{Name: "ad|dress"},
			query.PoolFlag("po|ol", &r.target),
			{Name: "pa|ssword"},
			{Name: "c|apabilities"},
		},
	}
}

func (r *request) parseFlags() error {
	if err := r.syntax().Parse(r.call); err != nil {
		return err
	}
	if r.interactive {
		if err := r.makeInteractive(); err != nil {
			return err
		}
	}
	r.verbose = (r.verbose || r.file == "-") && !r.terse
	switch {
	case r.options.DryRun && r.adFile != "-" && (r.file == "" || r.file == r.adFile):
		return fmt.Errorf("%s would be overwritten with the ads; name the submit file after it, or - for standard input", r.adFile)
	case r.factory && !r.options.DryRun:
		r.options.Before = append([]string{"max_materialize=0"}, r.options.Before...) // no limit, unless the file sets one
	}
	return nil
}

func (r *request) operand(word string) error {
	if name, _, assigns := strings.Cut(word, "="); assigns && !strings.ContainsAny(name, `/\`) {
		r.options.Before = append(r.options.Before, word)
		return nil
	}
	return r.setFile(word)
}

func (r *request) setFile(name string) error {
	if r.file != "" && r.file != name {
		return fmt.Errorf("both %s and %s are named as the submit file; submit them one at a time", r.file, name)
	}
	r.file = name
	return nil
}

func (r *request) append(use cli.Use) error {
	if words := strings.Fields(use.Args[0]); len(words) > 0 && strings.EqualFold(words[0], "queue") {
		return r.setQueue(cli.Use{Args: []string{strings.TrimSpace(use.Args[0])[len("queue"):]}})
	}
	r.options.Append = append(r.options.Append, use.Args[0])
	return nil
}

func (r *request) setQueue(use cli.Use) error {
	if r.options.Queue != "" {
		return errors.New("the command line may hold only one queue statement")
	}
	r.options.Queue = "queue " + strings.Join(use.Args, " ")
	return nil
}

// attribute returns a flag that sets a text attribute, whatever the file says.
func (r *request) attribute(name string) func(cli.Use) error {
	return func(use cli.Use) error {
		value := classad.String(strings.Trim(use.Args[0], `"`))
		r.options.Append = append(r.options.Append, "MY."+name+" = "+value.OldString())
		return nil
	}
}

func (r *request) setDryRun(use cli.Use) (err error) {
	r.options.DryRun, r.adFile, r.firstCluster = true, use.Args[0], 1
	if use.Options == "" {
		return nil
	}
	number, ok := strings.CutPrefix(use.Options, "cluster=")
	if r.firstCluster, err = strconv.Atoi(number); !ok || err != nil || r.firstCluster < 1 {
		return fmt.Errorf("%q is not cluster=N", use.Options)
	}
	return nil
}

func (r *request) setMaxJobs(use cli.Use) (err error) {
	if r.options.MaxJobs, err = strconv.Atoi(use.Args[0]); err != nil {
		return fmt.Errorf("%q is not a number", use.Args[0])
	}
	return nil
}

func (r *request) toggleUnused(cli.Use) error {
	r.options.ToggleUnused = !r.options.ToggleUnused
	return nil
}

func (r *request) debug(cli.Use) error {
	fmt.Fprintf(r.call.Stderr, "%s: warning: -debug has no effect\n", r.call.Name)
	return nil
}

func (r *request) setRemote(use cli.Use) error {
	r.target.Schedd, r.options.Spool = use.Args[0], true
	return nil
}
