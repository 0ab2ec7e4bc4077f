package startd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/container"
	"github.com/kuntur-htc/kuntur/internal/startd/container/agent"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A berth is where the containers of one run, or of one self-test, are started one after another.
//
// Apptainer and bubblewrap run under the job's account, among its processes. An engine's client runs under the startd's, since
// whoever may drive an engine has its rights; so it gets nothing of a job's but what package container has checked.
type berth struct {
	*startd
	runtime container.Runtime
	as      account.Account // the job's
	driver  account.Account // the runtime's
	control string          // a directory of the daemon's, for the agent's sockets
	work    string          // one of the driver's
	starts  int
}

// openBerth returns a berth, and its removal. That calls gone when nothing of the job's account is left in it.
func (s *startd) openBerth(runtime container.Runtime, as account.Account) (b *berth, remove func(gone ...func()), err error) {
	b = &berth{startd: s, runtime: runtime, as: as, driver: as}
	if runtime.IsEngine() {
		b.driver = s.env.Self
	}
	if b.control, err = s.scratch.Make(); err != nil {
		return nil, nil, err
	}
	if b.work, err = s.scratch.Make(); err != nil {
		s.scratch.Remove(b.control)
		return nil, nil, err
	}
	remove = func(gone ...func()) { s.scratch.Remove(b.control); s.scratch.Remove(b.work, gone...) }
	if err = agent.Install(b.control); err == nil && s.env.Shared {
		err = os.Lchown(b.work, b.driver.UID, b.driver.GID)
	}
	if err != nil {
		remove()
		return nil, nil, err
	}
	return b, remove, nil
}

func (b *berth) user() container.User {
	return container.User{
		Name: b.as.Name, UID: b.as.UID, GID: b.as.GID, Groups: b.as.Groups, Privileged: b.env.Shared,
		Nameless: b.as.Transient || b.as.Name == "uid"+strconv.Itoa(b.as.UID),
	}
}

// variables returns the runtime's environment, which is never the job's.
func (b *berth) variables(scratch string) []string {
	if b.runtime.IsEngine() {
		return withVariable(os.Environ(), tracking.ScratchVariable, scratch)
	}
	// Apptainer looks for its helpers, which conda keeps beside it.
	env := append(container.Variables(b.work), tracking.ScratchVariable+"="+scratch, "PATH="+os.Getenv("PATH")+":"+filepath.Dir(b.runtime.Program))
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		theirs := strings.HasPrefix(name, "APPTAINER_") || strings.HasPrefix(name, "SINGULARITY_")
		if strings.HasSuffix(strings.ToLower(name), "_proxy") || strings.HasPrefix(name, "SSL_CERT_") || theirs && b.personal() {
			env = withVariable(env, name, value)
		}
	}
	return env
}

// client returns the way to run one of the runtime's short commands.
func (b *berth) client(ctx context.Context, limit time.Duration) trial {
	return trial{porter{startd: b.startd, as: b.driver, dir: b.work, variables: b.variables(b.work), cpus: 1, limit: limit}, ctx, b.runtime.Program}
}

// label marks an engine's containers as those of the startds of one machine.
func (s *startd) label() string {
	return fmt.Sprintf("kuntur-%08x", crc32.ChecksumIEEE([]byte(s.env.Host+s.env.Dirs.Execute)))
}

// namePrefix begins the names of those of this very startd.
func (s *startd) namePrefix() string {
	started, _ := s.facts.Text("DaemonStartTime")
	return fmt.Sprintf("%s-%s-%d-", s.label(), started, os.Getpid())
}

// A vessel is one container that has been started.
type vessel struct {
	*berth
	name  string
	line  *agent.Line
	child *process.Child // the runtime
	tree  *tracking.Tree // of an engine's client, or nil
	stop  func() agent.Report
}

// A voyage is what a container is started with.
type voyage struct {
	box       container.Box
	greeting  agent.Greeting
	scratch   string
	meter     *meter
	variables []string // for the runtime, over its own
	limit     time.Duration
	nicer     int32 // of the runtime
}

// A mishap is a runtime's failure to start a container, through its own fault or the image's.
type mishap struct {
	complaint string
	image     bool // the fault is known to be that
}

func (m mishap) Error() string { return m.complaint }

// start returns a container once it can be entered. The caller stops it.
func (b *berth) start(ctx context.Context, trip voyage) (_ *vessel, err error) {
	b.starts++
	v := &vessel{berth: b, name: fmt.Sprint(b.namePrefix(), filepath.Base(b.control), "-", b.starts)}
	if v.line, err = agent.Listen(b.control, b.as.UID); err != nil {
		return nil, err
	}
	v.stop = sync.OnceValue(v.scuttle)
	defer func() {
		if err != nil {
			v.stop()
		}
	}()
	limited, cancel := context.WithTimeout(ctx, trip.limit)
	defer cancel()
	if err := v.launch(limited, trip); err != nil {
		return nil, err
	}
	go func() { <-v.child.Done(); cancel() }()
	err = v.line.Greet(limited, trip.greeting, func(used tracking.Usage) { trip.meter.judge(trip.meter.Note(used)) })
	switch {
	case err == nil:
		return v, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		return nil, mishap{complaint: fmt.Sprintf("%s had not started it after %v", b.runtime.Name, trip.limit)}
	case limited.Err() == nil:
		return nil, mishap{complaint: err.Error()}
	}
	const longest = 600
	exit, said := v.child.Wait(), container.Gist(b.readEnd(ctx, b.driver, v.log(), longest))
	if exit.Code == agent.BadImage && !b.runtime.IsEngine() {
		return nil, mishap{said, true}
	}
	return nil, mishap{complaint: b.runtime.Name + " failed: " + cmp.Or(said, fmt.Sprint("it said nothing, and its status was ", exit.Code))}
}

func (v *vessel) log() string { return filepath.Join(v.work, "runtime.log") }

func (v *vessel) launch(ctx context.Context, trip voyage) error {
	baggage, command, err := agent.Baggage(filepath.Base(v.chirpProgram), chirp.LauncherName, chirp.AgentName)
	if err != nil {
		return err
	}
	calls := container.Mount{Source: chirp.Socket(v.chirpProgram, v.env.Dirs.Execute), Target: chirp.Socket(v.chirpInside(), v.env.Dirs.Execute)}
	box := trip.box
	box.Name, box.Label, box.Work, box.Command = v.name, v.label(), v.work, command
	box.Mounts = slices.Concat(box.Mounts, baggage, []container.Mount{v.line.Mount(), calls})

	launch := &wire.Launch{Dir: v.work, Stdin: os.DevNull, Stdout: v.log(), Stderr: v.log(), Nicer: trip.nicer}
	var in delegate.Enclosure
	if v.runtime.IsEngine() { // what it starts outlives it, and goes to cgroups of the engine's
		launch.Argv, launch.Env, v.tree = append([]string{v.runtime.Program}, box.Run()...), v.variables(v.control), v.tracker.Begin(v.control, nil)
	} else {
		launch.Argv, in = append([]string{agent.Program(v.control)}, bootArguments(box)...), trip.meter.enclosure()
		launch.Env = slices.Concat(trip.variables, v.variables(trip.scratch))
	}
	launch.Path = launch.Argv[0]
	launched, err := v.launchers.Launch(ctx, v.driver, launching(launch), in)
	switch {
	case err != nil:
		return err
	case launched.Failure != nil:
		return mishap{complaint: launched.Failure.Reason}
	case v.tree != nil:
		v.tree.Launched(launched.Pid)
	default:
		trip.meter.Join(launched.Pid)
	}
	v.child = launched.Child
	return nil
}

func bootArguments(box container.Box) []string {
	text, _ := json.Marshal(box) // it has only texts and numbers
	return []string{agent.Boot, string(text)}
}

func (s *startd) chirpInside() string {
	return container.Programs + "/" + filepath.Base(s.chirpProgram)
}

// scuttle returns when the container's processes have ended, and an engine has removed it.
func (v *vessel) scuttle() agent.Report {
	const patience = 30 * time.Second
	report, began := v.line.Close()
	if v.tree != nil {
		defer v.tree.End(false)
	}
	if v.child == nil {
		return report
	}
	if v.tree != nil && began {
		select {
		case <-v.child.Done():
			if v.child.Wait().Code == 0 {
				return report
			}
		case <-time.After(patience):
		}
	}
	if v.child.Kill(); v.tree != nil {
		v.discard(v.client(v.ctx, patience), v.name)
	}
	return report
}

// discard removes an engine's containers. One that stays is found again by the first self-test of the next startd.
func (s *startd) discard(client trial, names ...string) {
	_, err := client.run(append([]string{"rm", "--force", "--volumes"}, names...)...)
	if err != nil && !strings.Contains(strings.ToLower(err.Error()), "no such container") {
		s.env.Logger.Warn("a container was not removed", "names", names, "reason", err)
	}
}

// findImage has an engine pull an image unless it may use one that it has, and returns its id and its entry.
func (b *berth) findImage(ctx context.Context, site *container.Site, request *container.Request) (string, container.Entry, error) {
	printed, err := b.describeImage(ctx, site, request)
	if err != nil {
		return "", container.Entry{}, cmp.Or[error](ctx.Err(), mishap{complaint: "it could not be pulled: " + container.Gist(err.Error())})
	}
	id, entry, err := container.ParseImage(printed)
	if err != nil {
		err = mishap{complaint: err.Error()}
	}
	return id, entry, err
}

func (b *berth) describeImage(ctx context.Context, site *container.Site, request *container.Request) (printed string, _ error) {
	client := b.client(ctx, site.StartTime)
	if site.TrustsLocal && !request.Pull {
		for _, name := range container.LocalNames(request.Image) {
			if printed, err := client.run(container.Inspect(name)...); err == nil {
				return printed, nil
			}
		}
	}
	name := container.Qualified(request.Image)
	if _, err := client.run("pull", "--quiet", name); err != nil {
		return "", err
	}
	return client.run(container.Inspect(name)...)
}

// lentGroups returns the groups that an engine which is driven as root has given a container, beyond its account's.
func (v *vessel) lentGroups() ([]int, error) {
	if !v.runtime.IsEngine() || !v.env.Shared {
		return nil, nil
	}
	groups, err := v.line.Groups()
	return v.user().Foreign(groups), err
}

// hostPorts returns the attributes that say at which of the machine's ports a container's services are.
func (v *vessel) hostPorts(ctx context.Context, box container.Box) job.Packed {
	const patience = time.Minute
	var ports job.Changes
	for _, service := range box.Services {
		port, known := service.Port, box.Network != "none"
		if box.Published() != nil {
			printed, err := v.client(ctx, patience).run("port", v.name, fmt.Sprint(service.Port, "/tcp"))
			if port, known = container.HostPort(printed); !known && ctx.Err() == nil {
				v.env.Logger.Warn("a container's service has no port", "container", v.name, "service", service.Name, "reason", err)
			}
		}
		if known {
			ports.Int(service.Name+job.HostPortSuffix, port)
		}
	}
	return ports.Packed()
}
