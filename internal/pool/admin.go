package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Recipients says which machines a command goes to. The zero value is this one, which needs no manager.
type Recipients struct {
	Names      []string // of daemons, machines or slots, or addresses
	All        bool
	Constraint *classad.Expr // picks the machines of the ads that it is true for
	AdType     string        // of those ads; by default the slots'
}

// Local reports whether they are just this machine.
func (r Recipients) Local() bool { return len(r.Names) == 0 && !r.All && r.Constraint == nil }

// Send has a daemon, given by its argv[0], obey a command on each recipient. An error means that none got it; each
// answer may still have a failure of its own.
func (p *Pool) Send(ctx context.Context, daemon string, to Recipients, command *wire.Command) (answers []*wire.Answer, _ error) {
	via, dispatch := layout.Manager, &wire.Dispatch{Daemon: daemon, Names: to.Names, All: to.All && to.Constraint == nil, Command: command}
	switch {
	case to.Local() && p.target.Pool == "":
		via = layout.Master
	case to.Local() && daemon != layout.Manager:
		return nil, errors.New("with -pool, say which machines: by name, with -constraint or with -all")
	case to.Local():
		dispatch.All = true
	case to.Constraint != nil:
		machines, err := p.machinesWhere(ctx, to.AdType, to.Constraint)
		if err != nil {
			return nil, err
		}
		dispatch.Names = slices.Concat(to.Names, machines)
	}
	err := p.call(ctx, via, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := wire.NewAdminClient(conn).Send(ctx, dispatch)
		if err != nil {
			return err
		}
		all, err := stream.Recv()
		answers = all.GetAnswers()
		return err
	})
	if err == nil && len(answers) == 0 {
		err = fmt.Errorf("the pool has no %s at present", strings.ToLower(layout.Subsystem(daemon)))
	}
	return answers, err
}

// Ask is [Pool.Send] for one daemon, on this machine if the name is empty, whose failure is the error.
func (p *Pool) Ask(ctx context.Context, daemon, name string, command *wire.Command) (*wire.Answer, error) {
	var to Recipients
	if name != "" {
		to.Names = []string{name}
	}
	answers, err := p.Send(ctx, daemon, to, command)
	if err != nil {
		return nil, err
	}
	if answers[0].Failure != "" {
		return nil, errors.New(answers[0].Failure)
	}
	return answers[0], nil
}

func (p *Pool) machinesWhere(ctx context.Context, adType string, constraint *classad.Expr) (machines []string, _ error) {
	for ad, err := range p.Ads(ctx, adType, Query{Selection: Selection{Constraint: constraint}, Attributes: []string{"Machine"}}) {
		if err != nil {
			return nil, err
		}
		machines = append(machines, job.Of(ad).Text("Machine"))
	}
	if machines == nil {
		return nil, fmt.Errorf("no machine matches the constraint %v", constraint)
	}
	return slices.Compact(slices.Sorted(slices.Values(machines))), nil
}

// Ads yields the manager's ads of a type, which may be Any. With none, it is [Pool.Slots].
func (p *Pool) Ads(ctx context.Context, adType string, query Query) iter.Seq2[*classad.Ad, error] {
	if adType == "" {
		return p.Slots(ctx, query)
	}
	return p.ads(ctx, p.lister(), func(ctx context.Context, conn *grpc.ClientConn) (adStream, error) {
		return wire.NewAdminClient(conn).Ads(ctx, &wire.AdQuery{Type: adType, Query: query.message()})
	})
}

// Publish has the manager keep some ads: all of them, or none.
func (p *Pool) Publish(ctx context.Context, ads []string) error {
	return p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := wire.NewAdminClient(conn).Publish(ctx, &wire.Publication{Ads: ads})
		return err
	})
}

// Invalidate has the manager drop the published ads that some queries pick, and returns their number.
func (p *Pool) Invalidate(ctx context.Context, queries []string) (count int64, _ error) {
	err := p.call(ctx, layout.Manager, func(ctx context.Context, conn *grpc.ClientConn) error {
		done, err := wire.NewAdminClient(conn).Invalidate(ctx, &wire.Invalidation{Queries: queries})
		count = done.GetCount()
		return err
	})
	return count, err
}

// Readiness returns the ad in which this machine's master gives the state of each daemon.
func (p *Pool) Readiness(ctx context.Context) (*classad.Ad, error) {
	answer, err := p.Ask(ctx, layout.Master, "", &wire.Command{Verb: wire.VerbReadiness})
	if err != nil {
		return nil, err
	}
	return job.Packed(answer.Result).Unpack(nil)
}

// turnedOff reports whether this machine's master keeps a daemon off.
func (p *Pool) turnedOff(ctx context.Context, daemon string) bool {
	if daemon == layout.Master {
		return false
	}
	states, err := p.Readiness(ctx)
	return err == nil && job.Of(states).Text(layout.Subsystem(daemon)) == "Hold"
}

// FetchLog copies one of a daemon's logs, such as STARTD or STARTD_HISTORY, part by part.
func (p *Pool) FetchLog(ctx context.Context, daemon, name, log string, to io.Writer) error {
	for place := ""; ; {
		part, err := p.Ask(ctx, daemon, name, &wire.Command{Verb: wire.VerbFetchLog, Arguments: map[string]string{"log": log, "place": place}})
		if err != nil {
			return err
		}
		if _, err := to.Write(part.Result); err != nil || part.Next == "" {
			return err
		}
		place = part.Next
	}
}

// Profile returns a daemon's profile of a kind such as [wire.ProfileHeap]. An empty name is this machine's.
func (p *Pool) Profile(ctx context.Context, daemon, name, kind string) ([]byte, error) {
	answer, err := p.Ask(ctx, daemon, name, &wire.Command{Verb: wire.VerbProfile, Arguments: map[string]string{"kind": kind}})
	return answer.GetResult(), err
}

// EditAccount returns once the change is on the manager's disk. A personal pool is started for it if need be.
func (p *Pool) EditAccount(ctx context.Context, edit *wire.AccountEdit) error {
	return p.callStarting(ctx, layout.Manager, OnDemand, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := wire.NewAccountantClient(conn).Edit(ctx, edit)
		return err
	})
}
