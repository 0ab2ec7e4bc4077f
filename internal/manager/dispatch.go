package manager

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// commandPatience is longer than a master gives its daemons to reconfigure.
	commandPatience = 75 * time.Second
	// returnTime is longer than a daemon pauses between two tries to reach its manager.
	returnTime = 1500 * time.Millisecond
	// These keep a reader from having the manager multiply a message without end.
	maxCommandBytes = 256 << 10
	spareNames      = 1000
)

// Send carries a tool's command to daemons, all at once.
func (a *admin) Send(dispatch *wire.Dispatch, stream grpc.ServerStreamingServer[wire.Answers]) error {
	if dispatch.Command == nil || dispatch.Daemon == "" || proto.Size(dispatch.Command) > maxCommandBytes {
		return invalid("a command needs a verb and a daemon, and may have at most 256 KiB")
	}
	ctx, cancel := context.WithTimeoutCause(stream.Context(), commandPatience, errors.New("it does not answer"))
	defer cancel()
	caller, candidates := access.CallerOf(ctx), a.awaitReturn(ctx, dispatch)
	if len(dispatch.Names) > len(candidates)+spareNames {
		return invalid("there are far more names than the pool has daemons")
	}
	var answers []*wire.Answer
	var waits []func() *wire.Answer
	if dispatch.All {
		for _, at := range candidates {
			waits = append(waits, a.ask(ctx, caller, at, "", dispatch.Command))
		}
	}
	directory, asked := directoryOf(candidates), map[*attendee]bool{}
	for _, name := range dispatch.Names {
		switch found := directory.find(name); len(found) {
		case 0:
			answers = append(answers, &wire.Answer{Name: name, Failure: fmt.Sprintf("the pool has no %s named %.80s", layout.Role(dispatch.Daemon), name)})
		case 1:
			if again := dispatch.All || asked[found[0]] && dispatch.Command.Verb != wire.VerbVacate; !again { // whose names may be those of slots
				asked[found[0]], waits = true, append(waits, a.ask(ctx, caller, *found[0], name, dispatch.Command))
			}
		default:
			answers = append(answers, &wire.Answer{Name: name, Failure: fmt.Sprintf("%.80s could be %s or %s; give the whole name", name, found[0].name, found[1].name)})
		}
	}
	for _, wait := range waits {
		answers = append(answers, wait())
	}
	if err := stream.Send(&wire.Answers{Answers: answers}); err != nil {
		return err
	}
	flow.Pause(ctx, 5*time.Second) // until the tool hangs up
	return nil
}

// awaitReturn returns the daemons that a command may be for. A manager that has just started gives the others time to call it.
func (a *admin) awaitReturn(ctx context.Context, dispatch *wire.Dispatch) []attendee {
	const pace = 20 * time.Millisecond
	for {
		candidates := a.attending(dispatch.Daemon)
		if time.Since(a.began) > returnTime {
			return candidates
		}
		a.mu.Lock()
		complete := !dispatch.All || !a.open && len(candidates) > 0
		a.mu.Unlock()
		directory := directoryOf(candidates)
		if complete && !slices.ContainsFunc(dispatch.Names, func(name string) bool { return directory.find(name) == nil }) || !flow.Pause(ctx, pace) {
			return candidates
		}
	}
}

func (a *admin) ask(ctx context.Context, caller access.Caller, at attendee, target string, order *wire.Command) (wait func() *wire.Answer) {
	sender := a.env.Guard.Vouch(caller, at.member == nil)
	if sender.Relayed = true; a.invited(caller, at) {
		delete(sender.Refusals, string(access.Administrator))
	}
	answered := at.line.Begin(ctx, &wire.Command{Verb: order.Verb, Arguments: order.Arguments, Body: order.Body, Target: target, Sender: sender})
	return func() *wire.Answer {
		answer, err := answered()
		if err != nil {
			answer = &wire.Answer{Failure: err.Error()}
		}
		answer.Name, answer.Machine = at.name, at.machine
		return answer
	}
}

// invited reports whether a daemon's machine is one that a user brought to the pool for their own jobs.
func (a *admin) invited(caller access.Caller, at attendee) bool {
	if at.member == nil || at.member.Serves != caller.User || a.env.Guard.Check(caller, access.Write) != nil {
		return false
	}
	a.records.Lock()
	defer a.records.Unlock()
	machine, _ := a.registry.Named(at.member.Name)
	return machine.InvitedBy == caller.User
}

// A directory finds daemons by all that people call them.
type directory struct{ byName, byMachine map[string][]*attendee }

func directoryOf(attendees []attendee) directory {
	d := directory{map[string][]*attendee{}, map[string][]*attendee{}}
	for i := range attendees {
		at := &attendees[i]
		short, _, _ := strings.Cut(at.machine, ".")
		d.byName[strings.ToLower(at.name)] = []*attendee{at}
		for _, key := range slices.Compact([]string{at.machine, short, at.from.String()}) {
			d.byMachine[strings.ToLower(key)] = append(d.byMachine[strings.ToLower(key)], at)
		}
	}
	return d
}

// find takes the name of a daemon, of a machine with or without its domain, of anything at either, or an address.
func (d directory) find(name string) []*attendee {
	if inner, ok := strings.CutPrefix(name, "<"); ok {
		address, query, _ := strings.Cut(strings.TrimSuffix(inner, ">"), "?")
		fields, _ := url.ParseQuery(query) // a malformed one has no alias
		if name = fields.Get("alias"); name == "" {
			hostPort, _ := netip.ParseAddrPort(address)
			name = hostPort.Addr().String()
		}
	}
	for name = strings.ToLower(name); name != ""; _, name, _ = strings.Cut(name, "@") {
		if found := d.byName[name]; found != nil {
			return found
		}
		if found := d.byMachine[name]; found != nil {
			return found
		}
	}
	return nil
}
