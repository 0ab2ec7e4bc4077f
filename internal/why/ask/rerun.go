package ask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/job/words"
)

// rerun returns the command that resumes a DAG as it was started. That is `kuntur run`, if it has the flags.
func rerun(o *dagman.Options) []string {
	var own, theirs []string
	fits := len(o.Files) == 1 && NamesDAG(o.Files[0])
	add := func(given bool, ownFlag, theirFlag string, value ...string) {
		if given {
			fits = fits && ownFlag != ""
			own, theirs = slices.Concat(own, []string{ownFlag}, value), slices.Concat(theirs, []string{theirFlag}, value)
		}
	}
	add(o.UseDagDir, "--use-dag-dir", "-usedagdir")
	for _, k := range dagman.KnobFlags() {
		value, set := o.Knobs[k.Knob]
		switch flag := "-" + strings.ToLower(k.Flag); flag {
		case "-maxjobs", "-maxidle", "-maxpre", "-maxpost":
			add(set, "--max-"+strings.TrimPrefix(flag, "-max"), flag, value)
		case "-maxhold", "-debug":
			add(set, "", flag, value)
		case "-autorescue": // it could only keep the DAG from resuming
		default:
			add(set && value == k.Value, "", flag)
		}
	}
	add(o.Config != "", "--config", "-config", o.Config)
	add(o.Priority != 0, "--priority", "-priority", strconv.Itoa(o.Priority))
	add(o.ImportEnv, "--import-env", "-import_env")
	add(o.OutfileDir != "", "", "-outfile_dir", o.OutfileDir)
	add(o.GetEnv != nil, "", "-include_env", strings.Join(o.GetEnv, ","))
	add(o.SetEnv != nil, "", "-insert_env", words.Enclose(words.JoinEnvironment(o.SetEnv)))
	if fits {
		return slices.Concat([]string{"kuntur", "run"}, o.Files, own)
	}
	return slices.Concat([]string{"kuntur", "submit-dag"}, theirs, o.Files)
}
