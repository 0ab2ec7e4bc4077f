package manager

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Slots lists the slots that a query picks, by machine. Of what slots do not share, it sends only what the query asks for.
func (m *manager) Slots(query *wire.Query, stream grpc.ServerStreamingServer[wire.AdBatch]) error {
	constraint, err := classad.Parse(cmp.Or(query.Selection.GetConstraint(), "true"))
	if err != nil {
		return invalid("the constraint: %v", err)
	}
	sender, room, asked := wire.AdSender{Send: stream.Send}, query.Limit, match.NamesOf(query.Attributes...)
	if !query.Projected {
		asked[match.Everything] = true
	}
	for listed := range m.list {
		if err := stream.Context().Err(); err != nil {
			return err
		}
		ad := listed.ad.Child()
		ad.SetValue("LastHeardFrom", classad.Int(listed.heard.Unix()))
		shared, names := fmt.Sprintf("%sLastHeardFrom = %d\n", listed.packed, listed.heard.Unix()), match.Follow(ad, asked).Own
		view := &slotView{}
		for i := range listed.slots {
			if *view = viewOf(listed.slots[i:], ad); !classad.Eval(constraint, view).IsTrue() {
				continue
			}
			if err := sender.Add(shared, string(view.project(names))); err != nil {
				return err
			}
			if room--; room == 0 {
				return sender.Flush()
			}
		}
	}
	return sender.Flush()
}

// A slotView is a slot's ad, of which nothing is parsed or summed up until it is read.
type slotView struct {
	layered
	unsummed []*slot // a partitionable slot and those after it, until its ad has their summary
	parsed   *classad.Ad
	lookups  int
}

// viewOf returns that of the first of some slots.
func viewOf(slots []*slot, machine *classad.Ad) slotView {
	view := slotView{layered: layered{slots[0].own, machine}}
	if slots[0].user == "" && !match.Static(view.own) {
		view.unsummed = slots
	}
	return view
}

func sumsUp(name classad.Name) bool { return strings.HasPrefix(name.String(), "child") }

func (v *slotView) sumUp() {
	if v.unsummed != nil {
		v.own, v.unsummed = v.own.With(children(v.unsummed, v.machine)), nil
	}
}

func (v *slotView) Lookup(name classad.Name) *classad.Expr {
	// An expression that keeps looking gets a parsed ad, which is quicker, and in which a circular reference is seen.
	const fewLookups = 32
	if v.lookups++; v.lookups > fewLookups {
		return v.whole().Lookup(name)
	}
	if v.unsummed != nil && sumsUp(name) {
		v.sumUp()
	}
	return v.layered.Lookup(name)
}

func (v *slotView) All() iter.Seq2[string, *classad.Expr] { return v.whole().All() }

func (v *slotView) whole() *classad.Ad {
	if v.parsed == nil {
		v.sumUp()
		v.parsed, _ = v.own.Unpack(v.machine) // one that does not parse reads as empty
	}
	return v.parsed
}

// project returns those of the slot's own attributes that are among the names, or that those lead to.
func (v *slotView) project(names match.Names) job.Packed {
	if v.unsummed != nil && (names[match.Everything] || slices.ContainsFunc(slices.Collect(maps.Keys(names)), sumsUp)) {
		v.sumUp()
	}
	if names[match.Everything] {
		return v.own
	}
	own := v.own.Filter(names.Has)
	for _, text := range own.All() {
		if !match.MentionsNothing(text) {
			v.sumUp()
			return v.own.Filter(match.Follow(v.whole(), names).Own.Has)
		}
	}
	return own
}

// children returns the attributes in which a partitionable slot sums up those carved from it. It is the first of
// the slots, and they follow it.
func children(slots []*slot, machine *classad.Ad) *job.Changes {
	if end := slices.IndexFunc(slots, func(s *slot) bool { return s.root != slots[0].root }); end > 0 {
		slots = slots[:end]
	}
	usual := "Name State Activity RemoteOwner RemoteUser AccountingGroup CurrentRank EnteredCurrentState RetirementTimeRemaining "
	has := job.Of(machine) // CustomIn keeps each name once, and drops the three that follow
	var summary job.Changes
	for _, name := range append(match.CustomIn(usual+has.Text("MachineResources")+" "+has.Text("PartitionableSlotAttrs")), "Cpus", "Memory", "Disk") {
		key, values := classad.NameOf(name), make([]string, 0, len(slots))
		inherited := evaluated(machine.Lookup(key))
		for _, s := range slots {
			switch text, own := s.own.Text(name); {
			case s.user == "":
			case !own:
				values = append(values, inherited)
			case job.IsPlain(text):
				values = append(values, text)
			default:
				values = append(values, evaluated(s.own.Lookup(key)))
			}
		}
		summary.Raw("Child"+name, "{ "+strings.Join(values, ",")+" }")
	}
	return &summary
}

func evaluated(expr *classad.Expr) string { return classad.Literal(classad.Eval(expr, nil)).String() }

type listedMachine struct {
	packed job.Packed
	ad     *classad.Ad
	heard  time.Time
	slots  []*slot
}

// list yields the machines by name, each as it is when its turn comes. The lock is free in between.
func (m *manager) list(yield func(listedMachine) bool) {
	m.mu.Lock()
	m.expireSleepers(time.Now())
	names := slices.AppendSeq(slices.Collect(maps.Keys(m.machines)), maps.Keys(m.dormitory.sleepers))
	m.mu.Unlock()
	slices.Sort(names)
	for _, name := range names {
		listed, present := m.listOne(name)
		// Shorter names first puts slot1_2 before slot1_10.
		slices.SortFunc(listed.slots, func(a, b *slot) int {
			return cmp.Or(cmp.Compare(a.root, b.root), cmp.Compare(len(a.name), len(b.name)), strings.Compare(a.name, b.name))
		})
		if present && !yield(listed) {
			return
		}
	}
}

func (m *manager) listOne(name string) (_ listedMachine, present bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	mc := m.machines[name]
	if mc == nil {
		return m.listSleeper(name)
	}
	slots := slices.AppendSeq(make([]*slot, 0, len(mc.slots)), maps.Values(mc.slots))
	m.showReservations(mc, slots)
	return listedMachine{mc.packed, mc.ad, mc.heard, slots}, true
}
