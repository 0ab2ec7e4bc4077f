package startd

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A setup is what a job's sandbox is to hold, and how its program is started.
type setup struct {
	stage       *wire.Stage
	launch      *wire.Launch
	wrapper     string
	streamsOnly bool // the job works in its own directory, but its standard streams travel
}

func (s *startd) prepare(jobAd, slotAd *classad.Ad, as runner, dir string) (setup, *wire.Failure) {
	has, slot := job.Attributes{My: jobAd, Target: slotAd}, job.Of(slotAd)
	stage := &wire.Stage{Scratch: dir}
	iwd := has.Text("Iwd")
	style := paths.StyleOf(iwd)
	launch := &wire.Launch{Dir: iwd, Path: transfer.Resolve(iwd, has.Text("Cmd"))}
	switch {
	case !s.starter && transfers(has, slot):
		stage.Plan, launch.Dir = transfer.PlanOf(has), dir
		if style != paths.Local {
			launch.Path = transfer.Resolve(dir, style.Slashed(has.Text("Cmd")))
		}
	case style != paths.Local:
		return setup{}, &wire.Failure{Code: int32(job.HoldBadDirectory), Subcode: int32(syscall.ENOENT), Reason: fmt.Sprintf(
			"%v %s, which is a path of %v; to run on %v, it needs should_transfer_files = YES", transfer.ErrNoDirectory, iwd, style, paths.Local)}
	default:
		stage.Plan = transfer.InPlace(has, !as.owner)
	}
	stream := func(attribute string) string {
		if name := has.Text(attribute); name != "" && !style.IsNull(name) {
			return transfer.Resolve(launch.Dir, style.Slashed(name))
		}
		return os.DevNull
	}
	launch.Stdin, launch.Stdout, launch.Stderr = stream("In"), stream("Out"), stream("Err")
	if stage.Plan != nil {
		redirect(launch, stage.Plan, dir)
		transfer.Bound(stage.Plan, s.tuned().ceilings, has)
	}

	args, err := has.Arguments()
	launch.Argv = append([]string{launch.Path}, args...)
	if runtime.GOOS == "windows" && has.Text("Arguments") == "" {
		launch.OldArgs = has.Text("Args")
	}
	var declared []string
	if err == nil {
		declared, err = has.Environment()
	}
	if err != nil {
		return setup{}, &wire.Failure{Code: int32(job.HoldCannotExecute), Subcode: osfile.Errno(syscall.EINVAL), Reason: err.Error()}
	}
	if s.starter {
		declared = append(declared, "CONDOR_ID="+has.ID().String())
	}
	launch.Env = s.environment(append(declared, s.nodeVariables(has)...), jobAd, slotAd, cmp.Or(as.Home, dir), dir, launch.Dir)
	if renice := s.tuned().renice; renice != nil && !s.starter {
		const nicest = 19
		increment, _ := classad.Env(has).Eval(renice).AsInt()
		launch.Nicer = int32(min(max(increment, 0), nicest))
	}
	prepared := setup{stage: stage, launch: launch, streamsOnly: stage.Plan != nil && launch.Dir != dir}
	if wrapper := s.tuned().wrapper; wrapper != "" && has.Int("JobUniverse") != job.Scheduler {
		prepared.wrapper = wrapper
		wrap(launch, wrapper, has, dir)
	}
	return prepared, nil
}

// transfers reports whether the job works in its scratch directory, and not in its own.
func transfers(has, slot job.Attributes) bool {
	switch strings.ToUpper(has.Text("ShouldTransferFiles")) {
	case "YES":
		return true
	case "IF_NEEDED":
		return !strings.EqualFold(has.Text("FileSystemDomain"), slot.Text("FileSystemDomain")) || transfer.NeedsSandbox(has) ||
			paths.StyleOf(has.Text("Iwd")) != paths.Local
	}
	return false
}

// redirect points a launch at the sandbox's copy of each file that travels.
func redirect(launch *wire.Launch, plan *wire.TransferPlan, dir string) {
	if plan.Executable != "" {
		launch.Path = transfer.ExecutableIn(dir, plan)
	}
	if plan.Stdin != "" {
		launch.Stdin = transfer.StdinIn(dir, plan)
	}
	if plan.Stdout != "" {
		launch.Stdout = filepath.Join(dir, transfer.StdoutName)
	}
	if plan.Stderr != "" {
		launch.Stderr = transfer.StderrIn(dir, plan)
	}
}

func (r *run) inPlace() bool { return r.setup.launch.Dir != r.setup.stage.Scratch }

// launch returns the request that starts the program this time.
func (r *run) launch() *wire.Launch {
	if r.setup.launch.Ads != nil && r.history.earlier == nil {
		r.spellAds()
	}
	dir := r.remoteDir()
	if !r.history.appends && dir == "" {
		return r.setup.launch
	}
	again := proto.CloneOf(r.setup.launch)
	again.Dir = cmp.Or(dir, again.Dir)
	if again.Append = r.history.appends; r.history.earlier != nil { // so the first start has written them
		again.Ads = nil
	}
	return again
}

// remoteDir returns where remote_initialdir has the program start, or "". The job's files stay where they would be.
// A container has directories of its own, and a JVM is given its files by relative names.
func (r *run) remoteDir() string {
	dir := job.Of(r.Job).Text("RemoteIwd")
	if dir == "" || r.link.starter || r.container != nil || r.java != nil {
		return ""
	}
	return transfer.Resolve(r.setup.launch.Dir, dir)
}

// environment returns the job's declared variables, over the defaults and under those that tell it where it is.
func (s *startd) environment(declared []string, jobAd, slotAd *classad.Ad, home, dir, iwd string) []string {
	variables, slot := map[string]string{}, job.Of(slotAd)
	for _, name := range s.tuned().threadVariables {
		variables[name] = strconv.FormatInt(slot.Int("Cpus"), 10)
	}
	if s.tuned().setsHome {
		variables["HOME"] = home
	}
	for _, entry := range slices.Concat(s.tuned().siteVariables, declared) {
		name, value, _ := strings.Cut(entry, "=")
		setVariable(variables, name, value)
	}
	for _, name := range []string{tracking.ScratchVariable, "TMPDIR", "TMP", "TEMP"} {
		setVariable(variables, name, dir)
	}
	for _, a := range s.tuned().announcements {
		a.announce(variables, jobAd, slotAd)
	}
	variables[chirp.Variable] = s.chirpProgram
	variables["BATCH_SYSTEM"] = "HTCondor"
	variables["_CONDOR_JOB_IWD"] = iwd
	variables["_CONDOR_JOB_AD"] = filepath.Join(dir, transfer.JobAdName)
	variables["_CONDOR_MACHINE_AD"] = filepath.Join(dir, transfer.MachineAdName)
	variables["_CONDOR_SLOT"], _, _ = strings.Cut(slot.Text("Name"), "@")
	env := slices.Sorted(maps.Keys(variables))
	for i, name := range env {
		env[i] += "=" + variables[name]
	}
	return env
}

// setVariable also replaces, on Windows, a name that differs only in case.
func setVariable(variables map[string]string, name, value string) {
	if runtime.GOOS == "windows" {
		maps.DeleteFunc(variables, func(other, _ string) bool { return strings.EqualFold(other, name) })
	}
	variables[name] = value
}

func withVariable(env []string, name, value string) []string {
	others := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(others, name+"="+value)
}

// longForm returns an ad as jobs expect to read it: a line for each attribute, in the old syntax.
func longForm(ad *classad.Ad) []byte {
	text := make([]byte, 0, 4096)
	for name, expr := range ad.All() {
		text = append(expr.AppendOld(append(append(text, name...), " = "...)), '\n')
	}
	return text
}
