package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// jobsAfterError is how many more jobs are checked for other mistakes once one has been found.
const jobsAfterError = 1000

var errEnoughChecked = errors.New("enough jobs were checked")

// Generate sends the jobs to the sink and returns the warnings. After an error the caller must discard
// what the sink took. Mistakes in the description come as [source.Problems], warnings included.
func (d *Description) Generate(ctx context.Context, sink Sink) (warnings source.Problems, err error) {
	b := newBuilder(d, sink)
	for i := 0; i < len(d.statements) && err == nil; i++ {
		err = b.queue(ctx, &d.statements[i])
	}
	if err != nil && !errors.Is(err, errEnoughChecked) {
		return nil, err
	}
	b.addRefusals()
	if b.cluster > 0 && b.knobIsTrue("WARN_ON_UNUSED_SUBMIT_FILE_MACROS", true) != d.options.ToggleUnused {
		b.warnOfUnused()
	}
	b.problems.Sort()
	if err := b.problems.Err(); err != nil {
		return nil, err
	}
	return b.problems, nil
}

// queue makes the jobs of one statement.
func (b *builder) queue(ctx context.Context, s *statement) error {
	if s.newCluster {
		if err := b.startCluster(); err != nil {
			return err
		}
	}
	b.enter(s)
	first, stride, rows := s.slice.over(len(s.items))
	for i := range rows {
		b.takeRow(first + i*stride)
		for b.step = 0; b.step < s.count; b.step++ {
			if b.proc%1024 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			b.build()
			if err := b.emit(); err != nil {
				return err
			}
			b.proc++
			b.nextPart()
		}
	}
	return nil
}

func (b *builder) takeRow(row int) {
	if b.row = row; len(b.fields) > 0 {
		splitRow(b.fields, b.statement.items[row], b.statement.separator)
	}
}

func (b *builder) startCluster() (err error) {
	b.proc, b.firstNode = 0, 0
	b.touchAll()
	if b.failed {
		b.cluster++
		return nil
	}
	b.cluster, err = b.sink.NewCluster()
	return err
}

// enter takes in the definitions and the variables of a statement.
func (b *builder) enter(s *statement) {
	for _, d := range s.definitions {
		b.report(d.pos, b.table.Define(d.name, d.value, d.pos))
		b.defined[strings.ToLower(d.name)] = true
		b.declare(d.name)
	}
	b.statement, b.variables, b.fields = s, b.variables[:0], make([]string, len(s.variables))
	for _, name := range s.variables {
		b.variables = append(b.variables, strings.ToLower(name))
		b.declare(name)
	}
	b.node = ""
	if universe, _ := b.table.Value("universe", nil); isAmong(cmp.Or(universe, b.host.Knob("DEFAULT_UNIVERSE")), "parallel mpi 11 8") {
		b.node = job.NodePlaceholder
	}
	b.entering = true
}

func (b *builder) emit() error {
	if b.failed {
		if b.checked++; b.checked > jobsAfterError {
			return errEnoughChecked
		}
		return nil
	}
	switch b.proc {
	case 0:
		if err := b.sink.Cluster(b.cluster, b.share()); err != nil {
			return err
		}
	case b.clusterLimit:
		b.fail(setting{name: "queue", pos: b.statement.pos}, fmt.Sprintf("SUBMIT_MAX_PROCS_IN_CLUSTER allows %d jobs in a cluster", b.clusterLimit), "submit them in parts")
		return nil
	}
	return b.sink.Job(b.own)
}

// warnOfUnused points out the names that nothing looked at, since most of them are misspelt commands.
func (b *builder) warnOfUnused() {
	told := map[string]bool{}
	check := func(name string, pos source.Pos) {
		key := strings.ToLower(name)
		if b.used[key] || told[key] || len(told) > 100 || b.options.Offered && pos == commandLine() {
			return
		}
		told[key] = true
		if findCommand(key) != nil {
			b.problems.Warn(pos, name+" has no effect on these jobs", "")
		} else if nearest, ok := source.Nearest(name, commandNames); ok {
			b.problems.Warn(pos, name+" is not a submit command", "did you mean "+nearest+"?")
		} else {
			b.problems.Warn(pos, name+" is not a submit command, and no $("+name+") uses it", "")
		}
	}
	for _, s := range b.statements {
		for _, d := range s.definitions {
			check(d.name, d.pos)
		}
		for _, name := range s.variables {
			check(name, s.pos)
		}
	}
}
