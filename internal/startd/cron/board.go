package cron

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

const (
	// These bound all that one program has on the board.
	maxTags, maxBytes = 1024, maxAdBytes
	// maxBoardBytes is half of what a manager takes for an ad. It would refuse a machine that went past that.
	maxBoardBytes = 512 << 10
)

const stampSuffix = "LastUpdate"

// A Board holds the latest ad under each tag of each program. Where two give an attribute, the later to appear wins.
type Board struct{ notes []*note }

type note struct {
	program, tag string
	attributes   job.Packed
	stamp        job.Packed // when they came
	slots        []int64
	picks        *classad.Expr // the slots that it is for, or nil for all
}

const mergeConstraint = "SlotMergeConstraint"

// selectors are the other attributes that say which slots an ad is for, and are not merged.
var selectors = match.NamesOf("SlotName", "Name", "SlotTypeId", "SlotId")

// reserved are those by which the pool keeps its books.
var reserved = match.NamesOf("MyType", "Machine", "MyAddress", "StartdIpAddr", "UidDomain", "Requirements", "State", "Activity", "SlotType",
	"PartitionableSlot", "DynamicSlot", "Cpus", "Memory", "Disk", "MachineResources", "RemoteUser", "RemoteOwner", "ServesOnly")

// Post replaces a program's ad, and reports whether that has changed. An error says what was left out.
func (b *Board) Post(now time.Time, p *Program, r Report) (changed bool, err error) {
	n := &note{program: strings.ToUpper(p.Name), tag: r.Tag, slots: p.Slots, picks: r.Ad.Get(mergeConstraint)}
	if n.picks == nil && p.Prefix == "" { // with a prefix, the other selectors are attributes like any
		n.picks = picker(r.Ad)
	}
	var attributes, stamp job.Changes
	for name, expr := range r.Ad.All() {
		switch full := p.Prefix + name; {
		case selectors.Has(full) || strings.EqualFold(name, mergeConstraint) || strings.EqualFold(name, stampSuffix):
		case reserved.Has(full):
			err = fmt.Errorf("%s is not for a program to set", full)
		default:
			attributes.Expr(full, expr)
		}
	}
	stamp.Int(p.Prefix+stampSuffix, now.Unix())
	n.attributes, n.stamp = attributes.Packed(), stamp.Packed()

	at, tags, size, others := -1, 1, len(n.attributes), 0
	for i, other := range b.notes {
		switch {
		case other.program != n.program:
			others += len(other.attributes)
		case other.tag == n.tag:
			at = i
		default:
			tags, size = tags+1, size+len(other.attributes)
		}
	}
	if tags > maxTags || size > maxBytes {
		return false, fmt.Errorf("it has more than %d ads, or %d KiB of them", maxTags, maxBytes>>10)
	}
	if size+others > maxBoardBytes {
		return false, fmt.Errorf("the programs together have more than %d KiB of ads", maxBoardBytes>>10)
	}
	if at < 0 {
		b.notes = append(b.notes, n)
		return true, err
	}
	was := b.notes[at]
	b.notes[at] = n
	return was.attributes != n.attributes || was.picks.String() != n.picks.String() || !slices.Equal(was.slots, n.slots), err
}

// picker turns the foremost of an ad's selectors into a constraint on a slot.
func picker(ad *classad.Ad) *classad.Expr {
	if name, ok := classad.Eval(cmp.Or(ad.Get("SlotName"), ad.Get("Name")), nil).AsString(); ok {
		return classad.MustParse(fmt.Sprintf("substr(TARGET.Name, 0, %d) == %v", len(name), classad.String(name)))
	}
	for _, selector := range []string{"SlotTypeId", "SlotId"} {
		if id, ok := ad.Eval(selector).AsInt(); ok {
			// A dynamic slot's type is minus its parent's.
			return classad.MustParse(fmt.Sprintf("TARGET.%s == %d || -TARGET.%[1]s == %[2]d", selector, id))
		}
	}
	return nil
}

// Keep drops the ads of all programs but these.
func (b *Board) Keep(programs []*Program) {
	b.notes = slices.DeleteFunc(b.notes, func(n *note) bool {
		return !slices.ContainsFunc(programs, func(p *Program) bool { return strings.EqualFold(p.Name, n.program) })
	})
}

func (n *note) general() bool { return n.picks == nil && len(n.slots) == 0 }

func (b *Board) merge(wanted func(*note) bool) job.Packed {
	var parts []string
	later := match.Names{}
	for _, n := range slices.Backward(b.notes) {
		if wanted(n) {
			parts = append(parts, string((n.attributes + n.stamp).Filter(func(spelling string) bool {
				name := classad.NameOf(spelling)
				replaced := later[name]
				later[name] = true
				return !replaced
			})))
		}
	}
	slices.Reverse(parts)
	return job.Packed(strings.Join(parts, ""))
}

// Undated returns what programs have said, without when they said it.
func Undated(ad job.Packed) job.Packed {
	return ad.Filter(func(name string) bool { return !strings.HasSuffix(name, stampSuffix) })
}

// ForAll returns the attributes that every slot gets.
func (b *Board) ForAll() job.Packed { return b.merge((*note).general) }

// Particular reports whether any ad is for some slots only.
func (b *Board) Particular() bool {
	return slices.ContainsFunc(b.notes, func(n *note) bool { return !n.general() })
}

// For returns the attributes that a slot gets over [Board.ForAll].
func (b *Board) For(now time.Time, slot classad.Scope) job.Packed {
	return b.merge(func(n *note) bool {
		return !n.general() && (len(n.slots) == 0 || slices.Contains(n.slots, job.Of(slot).Int("SlotID"))) &&
			(n.picks == nil || classad.Env{My: slot, Target: slot, Now: now}.Eval(n.picks).IsTrue())
	})
}
