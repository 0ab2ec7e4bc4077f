package run

import (
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
)

var throttleFlags = [...]struct{ name, knob, attribute, help string }{
	{"max-jobs", "DAGMAN_MAX_JOBS_SUBMITTED", "DAGMan_MaxJobs", "have at most `N` of a command's jobs, or of a DAG's nodes, in the queue"},
	{"max-idle", "DAGMAN_MAX_JOBS_IDLE", "DAGMan_MaxIdle", "submit no node while `N` of a DAG's jobs are idle"},
	{"max-pre", "DAGMAN_MAX_PRE_SCRIPTS", "DAGMan_MaxPreScripts", "run at most `N` of its PRE scripts at once"},
	{"max-post", "DAGMAN_MAX_POST_SCRIPTS", "DAGMan_MaxPostScripts", "run at most `N` of its POST scripts at once"},
}

// dagFlags are the main options of condor_submit_dag.
type dagFlags struct {
	set       *pflag.FlagSet
	options   dagman.Options
	throttles [len(throttleFlags)]int32
}

func (f *dagFlags) declare() {
	o := &f.options
	f.set = newFlagSet()
	f.set.BoolVar(&o.Force, "force", false, "run all of a DAG again, setting its rescue files aside")
	f.set.IntVar(&o.RescueFrom, "rescue-from", 0, "resume a DAG from its rescue file number `N`")
	f.set.BoolVar(&o.UseDagDir, "use-dag-dir", false, "take a DAG's paths from its file's directory")
	f.set.StringVar(&o.Config, "config", "", "read DAGMan's configuration from `FILE`")
	f.set.IntVar(&o.Priority, "priority", 0, "add `N` to the priority of a DAG's nodes")
	f.set.BoolVar(&o.ImportEnv, "import-env", false, "give a DAG's scripts the whole environment")
	for i, flag := range throttleFlags {
		f.set.Int32Var(&f.throttles[i], flag.name, 0, flag.help)
	}
	f.set.Lookup("max-jobs").Shorthand = "j"
}

// resolve returns the options of a new run, and the edits that give the throttles to one that has begun.
func (f *dagFlags) resolve(dir, file string) (*dagman.Options, *classad.Ad, error) {
	o, edits := f.options, classad.NewAd()
	o.Dir, o.Files, o.Knobs = dir, []string{file}, map[string]string{}
	if o.RescueFrom < 0 {
		return nil, nil, fmt.Errorf("--rescue-from is %d, but rescue files count from 1", o.RescueFrom)
	}
	for i, flag := range throttleFlags {
		if limit := int(f.throttles[i]); limit < 0 {
			return nil, nil, fmt.Errorf("--%s is %d; give 0 for no limit", flag.name, limit)
		} else if f.set.Changed(flag.name) {
			o.Knobs[flag.knob] = strconv.Itoa(limit)
			edits.SetValue(flag.attribute, classad.Int(int64(limit)))
		}
	}
	return &o, edits, nil
}
