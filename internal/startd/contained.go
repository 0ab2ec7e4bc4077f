package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/container"
	"github.com/kuntur-htc/kuntur/internal/startd/container/agent"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/transfer/urls"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A containment is a run's container. The methods that a run calls whatever its job do nothing for nil, which stands for none.
type containment struct {
	*berth
	run     *run
	site    *container.Site
	request *container.Request
	arrived string // where the transfer puts the image, or ""
	release func()

	// Of the program's latest start.
	plan   container.Plan
	vessel *vessel
	quiet  func() // ends what asks the runtime about it
}

// held turns a refusal into the run's failure, and passes any other error on.
func held(err error, finished *wire.Finished) error {
	if refusal := (*container.Refusal)(nil); errors.As(err, &refusal) {
		finished.Failure = &wire.Failure{Code: int32(refusal.Code), Reason: refusal.Reason}
		return nil
	}
	return err
}

// contain returns the job's container, if it is to have one.
func (r *run) contain(finished *wire.Finished) (*containment, error) {
	s, site := r.link.startd, r.link.tuned().containers
	if s.starter {
		return nil, nil
	}
	request, err := site.Request(r.Job, r.Slot)
	if request == nil || err != nil {
		return nil, held(err, finished)
	}
	s.awaitFirstTests(r.asked, string(request.Kind))
	keptAway := r.keptAwayWithout
	if request.Imposed { // by the machine's own Requirements
		keptAway = r.earns
	}
	runtime, err := request.Choose(proofs[container.Runtime](s), keptAway)
	if runtime == nil {
		return nil, held(cmp.Or(err, fmt.Errorf("no container runtime that has passed its self-test here runs the image %.200s", request.Image)), finished)
	}
	b, remove, err := s.openBerth(*runtime, r.as.Account)
	if err != nil {
		return nil, err
	}
	giveBack, _ := s.keepRunner(r.as, r.Claim) // the run has it still
	return &containment{berth: b, run: r, site: site, request: request, release: func() { remove(giveBack) }}, nil
}

func (c *containment) leave() {
	if c != nil {
		c.release()
	}
}

// adapt returns the ad to prepare the run by. An engine that is driven as root is given no directory but the sandbox.
func (c *containment) adapt(ad *classad.Ad) *classad.Ad {
	if c == nil || !c.runtime.IsEngine() || !c.env.Shared || !strings.EqualFold(job.Of(ad).Text("ShouldTransferFiles"), "IF_NEEDED") {
		return ad
	}
	ad = ad.Child()
	ad.SetValue("ShouldTransferFiles", classad.String("YES"))
	return ad
}

// placeImage finds where the image will be. One that the job's account can reach where it lies is not copied.
func (c *containment) placeImage() {
	if c == nil || c.request.Input == "" || c.run.inPlace() {
		return
	}
	stage := c.run.setup.stage
	for _, file := range stage.Plan.GetUrls().GetDownloads() {
		if file.Url == c.request.Input {
			c.arrived = urls.Local(stage.Scratch, file)
			return
		}
	}
	if c.run.direct() {
		stage.Plan.Inputs = slices.DeleteFunc(stage.Plan.Inputs, func(item string) bool { return item == c.request.Input })
		return
	}
	c.arrived = filepath.Join(stage.Scratch, transfer.NameInSandbox(stage.Plan, transfer.Entry{Item: c.request.Input}))
}

// commandLine returns the job's own, which a wrapper may precede.
func (c *containment) commandLine() []string {
	if c.run.setup.wrapper != "" {
		return c.run.setup.launch.Argv[1:]
	}
	return c.run.setup.launch.Argv
}

// open starts a container for one start of the job's program. End is that of the meter.
func (c *containment) open(m *meter, end func(), finished *wire.Finished) error {
	if c == nil {
		return nil
	}
	r := c.run
	trip, err := c.chart(m)
	if c.vessel, c.quiet = nil, func() {}; err == nil {
		c.vessel, err = c.start(r.asked, trip)
	}
	if err == nil {
		err = c.checkGroups()
	}
	var failed mishap
	if !errors.As(err, &failed) {
		return held(err, finished)
	}
	end()
	if finished.Failure = m.limits.verdict(m.Usage(), 0); finished.Failure != nil { // as when a large image is converted
		return nil
	}
	if !failed.image {
		if err := c.doubt(r.asked, c.runtime.Name); err != nil {
			return err
		}
	}
	return held(c.request.Unusable(failed.complaint), finished)
}

// checkGroups keeps the job out of a container that has another's group. An engine takes a group's number for a name if /etc/group has one like it.
func (c *containment) checkGroups() error {
	lent, err := c.vessel.lentGroups()
	for _, id := range lent {
		if !slices.Contains(c.runtime.Groups, id) {
			return mishap{fmt.Sprintf("its /etc/group gave the container the group %d, which the job's account is not in", id), true}
		}
	}
	return err
}

// chart plans the container, and has an engine find its image.
func (c *containment) chart(m *meter) (_ voyage, err error) {
	r, has := c.run, job.Attributes{My: c.run.Job, Target: c.run.Slot}
	launch, at := r.setup.launch, container.Place{Scratch: r.setup.stage.Scratch, Dir: r.setup.launch.Dir, Iwd: has.Text("Iwd"), ImageArrived: c.arrived}
	inImage := has.Text("Cmd")
	if r.java != nil {
		inImage = "java"
	} else if inImage != "" && has.Bool("TransferExecutable", true) {
		at.Executable = c.commandLine()[0]
	}
	if c.plan, err = c.site.Plan(c.request, c.runtime, c.user(), at, r.Job, r.Slot); err != nil {
		return voyage{}, err
	}
	c.plan.Executable, c.plan.GPUs, c.plan.MemoryKB = cmp.Or(c.plan.Executable, inImage), c.assignedGPUs(), m.limits.memory.kb
	trip := voyage{scratch: at.Scratch, meter: m, limit: c.site.StartTime, greeting: agent.Greeting{Dir: c.plan.Dir, Cores: launch.Cores, Nicer: launch.Nicer}}
	if c.runtime.IsEngine() {
		if c.plan.Image, trip.greeting.Entry, err = c.findImage(r.asked, c.site, c.request); err != nil {
			return voyage{}, err
		}
		trip.greeting.Polling, trip.greeting.MemoryKB = c.tuned().polling, c.plan.MemoryKB
	}
	trip.box, trip.greeting.Entry = c.plan.Box, trip.greeting.Entry.For(c.request, c.runtime, c.plan.Executable != "")
	trip.greeting.Env, trip.variables = container.Divide(launch.Env)
	trip.greeting.Env = append(trip.greeting.Env, "_CONDOR_JOB_IWD="+c.plan.Dir, chirp.Variable+"="+c.chirpInside())
	if slices.Contains(launch.Env, "HOME="+r.as.Home) { // which is not mounted
		trip.greeting.Env = append(trip.greeting.Env, "HOME="+at.Scratch)
	}
	return trip, nil
}

// assignedGPUs reads the slot, and not the job's variables, which the job could have set itself.
func (c *containment) assignedGPUs() []string {
	variables := map[string]string{}
	for _, a := range c.tuned().announcements {
		a.announce(variables, c.run.Job, c.run.Slot)
	}
	if ids := variables["NVIDIA_VISIBLE_DEVICES"]; ids != "" && ids != "none" {
		return strings.Split(ids, ",")
	}
	return nil
}

// outside returns the few variables of the process that stands for one in the container. The job has chosen none of them.
func (c *containment) outside() []string {
	kept := []string{tracking.ScratchVariable, "_CONDOR_JOB_AD", "_CONDOR_MACHINE_AD", "_CONDOR_SLOT"}
	if c.run.setup.wrapper != "" {
		kept = append(kept, "_CONDOR_WRAPPER_ERROR_FILE")
	}
	return slices.DeleteFunc(slices.Clone(c.run.setup.launch.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(kept, name)
	})
}

// enter turns the launch of the job's program into that of the agent, which starts it in the container.
func (c *containment) enter(plain *wire.Launch) *wire.Launch {
	if c == nil {
		return plain
	}
	launch, argv := proto.CloneOf(plain), []string{agent.Program(c.control), agent.Job}
	if c.plan.Executable != "" {
		argv = append(argv, c.plan.Executable)
	}
	if launch.Argv, launch.Env = slices.Concat(argv, c.commandLine()[1:]), c.outside(); c.run.setup.wrapper != "" {
		launch.Argv = append([]string{c.run.setup.wrapper}, launch.Argv...)
	}
	launch.Path = launch.Argv[0]
	return launch
}

// visit does the same for a shell.
func (c *containment) visit(launch *wire.Launch, want *wire.Shell) {
	if c == nil {
		return
	}
	role := agent.Shell
	launch.Env = append(c.outside(), agent.ShellsVariable+"="+strings.Join(want.Shells, ":"))
	if want.Window != nil {
		role, launch.Env = agent.Terminal, append(launch.Env, "TERM="+cmp.Or(want.Term, "dumb"))
	}
	launch.Path, launch.Session = agent.Program(c.control), &wire.Session{}
	launch.Argv = slices.Concat([]string{launch.Path, role}, launch.Argv[1:])
}

// announce tells the schedd of the job's services, once it has started.
func (c *containment) announce() {
	if c == nil || len(c.plan.Services) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(c.run.asked)
	var asking sync.WaitGroup
	c.quiet = func() { cancel(); asking.Wait() }
	asking.Go(func() {
		request := &wire.ChirpRequest{Command: chirp.SetDelayed, Text: string(c.vessel.hostPorts(ctx, c.plan.Box))}
		if err := c.run.setAttributes(ctx, request); err != nil && ctx.Err() == nil {
			c.env.Logger.Warn("the ports of a job's services are not in its ad", "job", job.FromKey(c.run.ID.Job), "reason", err)
		}
	})
}

// close ends the container of the program's latest start.
func (c *containment) close() {
	if c != nil && c.vessel != nil {
		c.quiet()
		c.vessel.stop()
	}
}

// conclude adds what the closed container said to the result of a program that has ended by itself.
func (c *containment) conclude(finished *wire.Finished) error {
	if c == nil {
		return nil
	}
	report, usage := c.vessel.stop(), finished.Usage
	switch exit := report.Exit; {
	case exit != nil:
		usage.UserMicros = max(exit.User.Microseconds(), usage.UserMicros+usage.SystemMicros-exit.System.Microseconds())
		usage.SystemMicros, usage.PeakMemoryKb = exit.System.Microseconds(), max(usage.PeakMemoryKb, exit.PeakKB)
	case report.Failure != "":
		finished.Exit, finished.Failure = nil, &wire.Failure{Code: int32(job.HoldCannotExecute), Subcode: report.Errno, Reason: report.Failure}
	case report.Lost: // under a sound runtime, that is a kill like any other
		if err := c.doubt(c.run.asked, c.runtime.Name); err != nil {
			finished.Exit = nil
			return fmt.Errorf("the job's container has died, and %w", err)
		}
		if !report.Starting {
			finished.Exit, finished.Failure = nil, &wire.Failure{Code: int32(job.HoldCannotExecute), Reason: fmt.Sprintf(
				"the job never started, since the first process in the container died before that. %s passes its self-test, so release the job; "+
					"if it happens again, check its image and its request_memory", c.runtime.Name)}
		}
	}
	return nil
}
