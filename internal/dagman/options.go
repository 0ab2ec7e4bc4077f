package dagman

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/dagman/shown"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Options is the command line of condor_submit_dag, most of which is passed on to condor_dagman.
type Options struct {
	Dir   string // the DAG's working directory, as an absolute path
	Files []string
	// Knobs are set by flags such as -maxjobs, and beat every configuration file.
	Knobs map[string]string

	Config, Lockfile, OutfileDir string
	RescueFile, LoadSave         string
	RescueFrom                   int
	Priority                     int
	Force, Recover, UseDagDir    bool
	Depth                        int // of sub-DAGs

	// These shape DAGMan's own job.
	Program, BatchName, BatchID, Notification string
	InsertFile                                string
	Append, GetEnv, SetEnv                    []string
	ImportEnv, UpdateSubmit, Recurse          bool
}

// A KnobFlag is a flag that sets a knob: to its argument, or to Value if that is not empty.
type KnobFlag struct{ Flag, Shortest, Knob, Value, Help string }

// KnobFlags lists them.
func KnobFlags() []KnobFlag {
	return []KnobFlag{
		{"MaxJobs", "maxj", "DAGMAN_MAX_JOBS_SUBMITTED", "", "have at most N nodes in the queue"},
		{"MaxIdle", "maxi", "DAGMAN_MAX_JOBS_IDLE", "", "submit no node while N jobs are idle"},
		{"MaxPre", "maxpr", "DAGMAN_MAX_PRE_SCRIPTS", "", "run at most N PRE scripts at once"},
		{"MaxPost", "maxpo", "DAGMAN_MAX_POST_SCRIPTS", "", "run at most N POST scripts at once"},
		{"MaxHold", "maxh", "DAGMAN_MAX_HOLD_SCRIPTS", "", "run at most N HOLD scripts at once"},
		{"AutoRescue", "autor", "DAGMAN_AUTO_RESCUE", "", "with 0, do not resume from the newest rescue file"},
		{"Debug", "de", "DAGMAN_VERBOSITY", "", "with N below 3, leave single jobs' events out of the dagman.out file"},
		{"AlwaysRunPost", "alw", "DAGMAN_ALWAYS_RUN_POST", "true", "run a POST script even after a PRE script has failed"},
		{"DontAlwaysRunPost", "donta", "DAGMAN_ALWAYS_RUN_POST", "false", "do not"},
		{"Suppress_notification", "sup", "DAGMAN_SUPPRESS_NOTIFICATION", "true", "send no mail about the nodes' jobs"},
		{"Dont_Suppress_notification", "dont_", "DAGMAN_SUPPRESS_NOTIFICATION", "false", "do, where they ask for it"},
	}
}

// Path returns one of the DAG's own files, such as ".lock", named from its working directory.
func (o *Options) Path(suffix string) string {
	switch {
	case suffix == ".lock" && o.Lockfile != "":
		return o.Lockfile
	case suffix == ".dagman.out" && o.OutfileDir != "":
		return filepath.Join(o.OutfileDir, filepath.Base(o.Files[0])+suffix)
	case strings.HasPrefix(suffix, ".rescue") && len(o.Files) > 1:
		return o.Files[0] + "_multi" + suffix
	}
	return o.Files[0] + suffix
}

// At is [Options.Path] as an absolute path.
func (o *Options) At(suffix string) string { return o.abs(o.Path(suffix)) }

func (o *Options) abs(path string) string { return dag.Within(o.Dir, path) }

func (o *Options) has(suffix string) bool {
	_, err := os.Lstat(o.At(suffix))
	return err == nil
}

// A Workflow is a DAG that has been read and checked, with the configuration that it runs under.
type Workflow struct {
	Options
	*dag.DAG
	Config   *config.Config
	base     *config.Config // without the DAG's own file
	settings settings
}

type settings struct {
	engine.Settings
	autoRescue, resetRetries, appendVars bool
	quiet, noJobLogs, oneJob, makeSubDAG bool
	maxRescue, verbosity, priority       int
	metrics                              shown.Metrics
	nodeLog                              string
}

// Load reads a DAG and its configuration. Base is the configuration without the DAG's own file.
func Load(options Options, base *config.Config) (w *Workflow, err error) {
	w = &Workflow{Options: options, Config: base, base: base}
	munge, err := base.Bool("DAGMAN_MUNGE_NODE_NAMES")
	if err != nil {
		return nil, err
	}
	if w.DAG, err = dag.Load(options.Files, dag.Options{Dir: options.Dir, UseDagDir: options.UseDagDir, KeepNames: !munge}); err != nil {
		return nil, err
	}
	own := cmp.Or(options.Config, w.DAG.Config, base.Get("DAGMAN_CONFIG_FILE"))
	if w.DAG.Config != "" && options.abs(w.DAG.Config) != options.abs(own) {
		return nil, fmt.Errorf("a DAG has only one configuration file, but -config names %s and its CONFIG names %s", own, w.DAG.Config)
	}
	if own != "" {
		if w.Config, err = config.Load(config.Options{Subsystem: "DAGMAN", Last: options.abs(own)}); err != nil {
			return nil, err
		}
	}
	return w, w.readSettings()
}

// Name returns the DAG's first file.
func (w *Workflow) Name() string { return w.Options.Files[0] }

func (w *Workflow) readSettings() error {
	var failures []error
	number := func(knob string) int {
		value, err := w.Config.Int(knob)
		if text, set := w.Knobs[knob]; set {
			value, err = strconv.ParseInt(text, 10, 32)
		}
		failures = append(failures, err)
		return int(value)
	}
	truth := func(knob string) bool {
		value, err := w.Config.Bool(knob)
		if text, set := w.Knobs[knob]; set {
			value, err = text != "0" && text != "false", nil
		}
		failures = append(failures, err)
		return value
	}
	w.settings = settings{
		Settings: engine.Settings{
			Limits: engine.Limits{
				Jobs: number("DAGMAN_MAX_JOBS_SUBMITTED"), Idle: number("DAGMAN_MAX_JOBS_IDLE"),
				Scripts: [3]int{number("DAGMAN_MAX_PRE_SCRIPTS"), number("DAGMAN_MAX_POST_SCRIPTS"), number("DAGMAN_MAX_HOLD_SCRIPTS")},
			},
			AlwaysRunPost: truth("DAGMAN_ALWAYS_RUN_POST"), DepthFirst: truth("DAGMAN_SUBMIT_DEPTH_FIRST"), RetryFirst: truth("DAGMAN_RETRY_NODE_FIRST"),
			SubmitAttempts: min(number("DAGMAN_MAX_SUBMIT_ATTEMPTS"), 16), SubmitDelay: time.Duration(number("DAGMAN_SUBMIT_DELAY")) * time.Second,
			MaxHolds: number("DAGMAN_MAX_JOB_HOLDS"), Tolerance: number("DAGMAN_NODE_JOB_FAILURE_TOLERANCE"),
			KeepFailedLists: !truth("DAGMAN_REMOVE_JOB_LIST_ON_FAILURE"),
		},
		autoRescue: truth("DAGMAN_AUTO_RESCUE"), resetRetries: truth("DAGMAN_RESET_RETRIES_UPON_RESCUE"), appendVars: truth("DAGMAN_DEFAULT_APPEND_VARS"),
		quiet: truth("DAGMAN_SUPPRESS_NOTIFICATION"), noJobLogs: truth("DAGMAN_SUPPRESS_JOB_LOGS"), oneJob: truth("DAGMAN_PROHIBIT_MULTI_JOBS"),
		makeSubDAG: truth("DAGMAN_GENERATE_SUBDAG_SUBMITS"), maxRescue: min(number("DAGMAN_MAX_RESCUE_NUM"), 999),
		verbosity: number("DAGMAN_VERBOSITY"), priority: cmp.Or(w.Priority, number("DAGMAN_DEFAULT_PRIORITY")),
		nodeLog: w.Config.Get("DAGMAN_DEFAULT_NODE_LOG"),
		metrics: shown.Metrics{Version: number("DAGMAN_METRICS_FILE_VERSION"), Graph: truth("DAGMAN_REPORT_GRAPH_METRICS")},
	}
	if truth("DAGMAN_PUT_FAILED_JOBS_ON_HOLD") {
		w.Warnings.Warn(source.Pos{}, "DAGMAN_PUT_FAILED_JOBS_ON_HOLD has no effect", "use on_exit_hold in the nodes' submit files")
	}
	return errors.Join(failures...)
}
