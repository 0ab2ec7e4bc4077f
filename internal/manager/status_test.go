package manager

import (
	"context"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A listing is the stream of a query, and keeps what is the slots' own.
type listing struct {
	grpc.ServerStream
	own []string
}

func (l *listing) Context() context.Context { return context.Background() }

func (l *listing) Send(batch *wire.AdBatch) error {
	for _, group := range batch.Groups {
		l.own = append(l.own, group.Own...)
	}
	return nil
}

func (p *pool) query(constraint string, attributes ...string) []string {
	var l listing
	p.must(p.Slots(&wire.Query{Selection: &wire.Selection{Constraint: constraint}, Projected: attributes != nil, Attributes: attributes}, &l))
	return l.own
}

func TestAQueryGetsWhatItAsksForAndWhatThatMentions(t *testing.T) {
	p := newPool(t)
	p.addMachines(1, false)
	p.submit(1, 2)
	p.settle()
	p.must(p.update(p.workers[0].seen, &wire.MachineUpdate{Slots: map[string]string{
		"slot1_3@node0000.pool.test": "RemoteUser = \"ann\"\nCpus = 4\nMemory = 9\nDisk = 7\nRoom = Memory + SlotWeight\nLoop = Loop\n",
	}}))
	for _, c := range []struct {
		constraint, attribute string
		want                  []string
	}{
		{"DSlotId == 2", "SlotWeight", []string{"Cpus = 1\n"}},
		{"Room == 13", "room", []string{"Cpus = 4\nMemory = 9\nRoom = Memory + SlotWeight\n"}},
		{"isError(Loop)", "Disk", []string{"Disk = 7\n"}},
		{"sum(ChildCpus) == 6", "Cpus", []string{"Cpus = 48\n"}},
		{"NumDynamicSlots > 0", "ChildCpus", []string{"ChildCpus = { 1,1,4 }\n"}},
		{`MY["Disk"] == 7 && LastHeardFrom > 0 && size(MY) > 50`, "Missing", []string{""}},
	} {
		if got := p.query(c.constraint, c.attribute); !slices.Equal(got, c.want) {
			t.Errorf("%s of those with %s: got %q, want %q", c.attribute, c.constraint, got, c.want)
		}
	}
	if all := p.query(""); len(all) != 4 || !strings.Contains(strings.Join(all, ""), `ChildRemoteUser = { "user1@pool.test","user1@pool.test","ann" }`) {
		t.Errorf("the whole ads are %q", all)
	}
}
