//go:build linux

// Command scale measures a real master, manager and schedd under a fleet of simulated machines, and says whether each
// goal holds. It runs on Linux. As root it makes a shared pool with two users; otherwise, a personal one.
//
//	go run ./bench/scale                               every scenario but the soak, at a tenth and at full size
//	go run ./bench/scale -size 0.1 -run large -out D   one of them, with the daemons' profiles in D
//	go run ./bench/scale -size 1 -run soak -soak 20m -out D
//
// The scenarios are in hung.go, large.go (with running and spread), overload.go, busy.go, soak.go and idle.go.
// The rest serves them:
//
//	site.go     a pool and its fleet; work.go, its jobs; verify.go, the check that each had one outcome
//	phase.go    what is measured during a part of a scenario; probe.go, the tools' latency meanwhile; stopwatch.go, what times them
//	report.go   the table
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
	"github.com/kuntur-htc/kuntur/internal/rig"
)

type scenario struct {
	name    string
	run     func(context.Context, *trial) error
	unsized bool // it is run once, whatever the sizes
}

var scenarios = []scenario{
	{name: "hung", run: hungLog}, {name: "running", run: manyRunning(50)}, {name: "spread", run: manyRunning(8)}, {name: "large", run: large},
	{name: "overload", run: overload}, {name: "busy", run: busy}, {name: "soak", run: soak}, {name: "idle", run: idle, unsized: true},
}

type options struct {
	names, users, settings []string
	sizes                  []float64
	binary, out            string
	window, soak           time.Duration
	rate                   float64
	profiled               bool
	shapes                 int
}

// A trial is one scenario at one size.
type trial struct {
	*options
	name     string
	size     float64
	bin      string
	report   *results.Report
	progress io.Writer
}

// scaled returns a number of the full size at this one.
func (t *trial) scaled(full int) int { return max(int(math.Round(float64(full)*t.size)), 1) }

func (t *trial) say(format string, values ...any) {
	fmt.Fprintf(t.progress, "%s %s at %g: %s\n", time.Now().Format(time.TimeOnly), t.name, t.size, fmt.Sprintf(format, values...))
}

// file returns where to keep something of this trial's.
func (t *trial) file(name string) string {
	return filepath.Join(t.out, fmt.Sprintf("%s-%g-%s", t.name, t.size, name))
}

func main() {
	if servedAsStopwatch() {
		return
	}
	// The fleet shares the processor with what it measures.
	debug.SetGCPercent(400)
	runtime.GOMAXPROCS(max(runtime.NumCPU()/2, 1))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func parse(args []string, stderr io.Writer) (*options, error) {
	o, flags := &options{}, flag.NewFlagSet("scale", flag.ContinueOnError)
	flags.SetOutput(stderr)
	names := flags.String("run", "hung,running,spread,large,overload,busy,idle", "the `scenarios`; there is also soak")
	sizes := flags.String("size", "0.1,1", "the `fractions` of the full size to run each at")
	users := flags.String("users", "daemon,bin", "as root, the two `accounts` that submit; only tools and log writers run as them")
	flags.StringVar(&o.binary, "binary", "", "the kuntur `program` (default: built from this checkout)")
	flags.StringVar(&o.out, "out", "", "keep the figures (scale.json), the soak's samples and the daemons' logs in this `directory`")
	flags.BoolVar(&o.profiled, "profile", true, "keep profiles of each phase there too")
	flags.DurationVar(&o.window, "window", 30*time.Second, "how long a steady state is measured")
	flags.DurationVar(&o.soak, "soak", 20*time.Minute, "how long the soak lasts")
	flags.Float64Var(&o.rate, "rate", 5100, "how many jobs would end each second, at full size, if the schedd took no time")
	flags.IntVar(&o.shapes, "shapes", 1, "how many sizes of slot each user's clusters ask for in turn, in the large pool")
	flags.Func("set", "a `KNOB=VALUE` for the pools; may be repeated", func(setting string) error {
		o.settings = append(o.settings, setting)
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	o.names, o.users = strings.Split(*names, ","), strings.Split(*users, ",")
	for text := range strings.SplitSeq(*sizes, ",") {
		size, err := strconv.ParseFloat(text, 64)
		if err != nil || !(size > 0 && size <= 10) {
			return nil, fmt.Errorf("-size takes fractions such as 0.1, not %q", text)
		}
		o.sizes = append(o.sizes, size)
	}
	for _, name := range o.names {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return nil, fmt.Errorf("there is no scenario %q; see -help", name)
		}
	}
	if flags.NArg() > 0 || len(o.users) != 2 || o.window <= 0 || o.soak <= 0 || o.rate <= 0 || o.shapes < 1 {
		return nil, errors.New("give only flags, two -users, and numbers above zero; see -help")
	}
	slices.Sort(o.sizes)
	return o, nil
}

// run fails if a scenario could not be carried out or its work does not add up, but not for a goal that is missed.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	bin, err := os.MkdirTemp("", "kuntur-scale")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if err = rig.Install(bin, o.binary); err == nil && o.out != "" {
		err = os.MkdirAll(o.out, 0o777)
	}
	if err != nil {
		return err
	}
	report := &results.Report{Size: slices.Max(o.sizes)}
	defer func() {
		if err = errors.Join(err, printTable(stdout, report)); o.out != "" {
			err = errors.Join(err, report.Save(filepath.Join(o.out, "scale.json")))
		}
	}()
	for _, s := range scenarios {
		for i, size := range o.sizes {
			if !slices.Contains(o.names, s.name) || s.unsized && i < len(o.sizes)-1 {
				continue
			}
			if err := s.run(ctx, &trial{o, s.name, size, bin, report, stderr}); err != nil {
				return fmt.Errorf("%s at size %g: %w", s.name, size, err)
			}
			debug.FreeOSMemory()
		}
	}
	return nil
}
