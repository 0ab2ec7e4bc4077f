package negotiator

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A signature is equal for slots that no request can tell apart, but for their resources.
type signature int32

// unsorted is the signature of a slot that is compared with no other.
const unsorted signature = math.MinInt32

// A sorter gives slots their signatures. It numbers each name and each expression once, so a slot costs a
// few look-ups and no text.
type sorter struct {
	read    match.Names // by the requests and the rules
	roots   []int32
	apart   map[string]bool // machines that some request avoids
	names   []classad.Name
	numbers map[classad.Name]int32
	seen    []int32 // for each name, the latest slot that led to it
	slots   int32
	byTree  map[*classad.Expr]*phrase
	byText  map[string]*phrase

	signatures map[string]signature
	key        []byte
	pending    []int32
}

// A phrase is an expression, however often it was parsed.
type phrase struct {
	number uint64
	reads  []int32 // of its own ad
}

// everything is the number of [match.Everything].
const everything = 0

// readBy returns what some requests and the rules may read of a slot.
func readBy(rules Rules, requests []*Request) match.Names {
	read := match.NamesOf("Requirements", "Rank", "SlotWeight", "SlotType", "ConsumptionCpus", "ConsumptionMemory", "ConsumptionDisk")
	read.Add(mentionsOf(rules.PreJobRank, rules.PostJobRank).Own)
	for _, request := range requests {
		read.Add(request.Mentions)
	}
	return read
}

func avoided(requests []*Request) map[string]bool {
	machines := map[string]bool{}
	for _, request := range requests {
		maps.Copy(machines, request.Avoid)
	}
	return machines
}

func newSorter(read match.Names, apart map[string]bool) *sorter {
	s := &sorter{
		read: read, apart: apart, numbers: map[classad.Name]int32{}, signatures: map[string]signature{},
		byTree: map[*classad.Expr]*phrase{nil: {}}, byText: map[string]*phrase{},
	}
	s.number(match.Everything)
	for _, name := range []string{"Cpus", "Memory", "Disk"} {
		s.seen[s.number(classad.NameOf(name))] = overlaid
	}
	for name := range s.read {
		s.roots = append(s.roots, s.number(name))
	}
	return s
}

// overlaid marks the names that a class's resources stand in for.
const overlaid = 1<<31 - 1

func (s *sorter) number(name classad.Name) int32 {
	number, known := s.numbers[name]
	if !known {
		number = int32(len(s.names))
		s.numbers[name], s.names, s.seen = number, append(s.names, name), append(s.seen, 0)
	}
	return number
}

func (s *sorter) phrase(expr *classad.Expr) *phrase {
	if p := s.byTree[expr]; p != nil {
		return p
	}
	text := expr.String()
	p := s.byText[text]
	if p == nil {
		p = &phrase{number: uint64(len(s.byText) + 1)}
		if varies(expr) {
			for name := range mentionsOf(expr).Own {
				p.reads = append(p.reads, s.number(name))
			}
		}
		s.byText[text] = p
	}
	s.byTree[expr] = p
	return p
}

func (s *sorter) of(offer *Offer) signature {
	s.slots++
	s.key = append(append(s.key[:0], offer.Serves...), 0)
	if s.apart[offer.Machine] {
		s.key = append(s.key, offer.Machine...)
	}
	if s.key = append(s.key, 0); !s.spell(offer.Ad) {
		return signature(-s.slots) // unlike any other
	}
	known, ok := s.signatures[string(s.key)]
	if !ok {
		known = signature(len(s.signatures))
		s.signatures[string(s.key)] = known
	}
	return known
}

// spell adds to the key all that may be read of a slot. It reports false if that is anything at all.
func (s *sorter) spell(slot *classad.Ad) bool {
	if match.CustomNames(slot) != nil { // whose devices' ids must be left out
		text, ok := match.Signature(slot, s.read)
		s.key = append(append(s.key, 1), text...)
		return ok
	}
	s.key, s.pending = append(s.key, 0), append(s.pending[:0], s.roots...)
	for next := 0; next < len(s.pending); next++ {
		name := s.pending[next]
		if name == everything {
			return false
		}
		if s.seen[name] < s.slots {
			s.seen[name] = s.slots
			p := s.phrase(slot.Lookup(s.names[name]))
			s.key, s.pending = binary.AppendUvarint(s.key, p.number), append(s.pending, p.reads...)
		}
	}
	return true
}

// A familyKey is equal for slots that no request can tell apart, but for their cores, memory and disk.
type familyKey struct {
	signature signature
	custom    match.Custom
}

// A classKey is equal for slots that no request can tell apart.
type classKey struct {
	signature signature
	resources match.Resources
}

// terms are what a request would get of a slot, and be charged for it.
type terms struct {
	takes  match.Resources
	charge Charge
}

// quote returns the terms on which a request fits a slot, if it does.
func (b *books) quote(request *Request, slot *classad.Ad) (t terms, fits bool) {
	if known := b.requote(request, slot, nil); known != nil {
		return *known, true
	}
	return t, false
}

// requote is quote, with nil for a misfit. It takes the request's last terms in the same family, if any, which mostly hold again.
func (b *books) requote(request *Request, slot *classad.Ad, last *terms) *terms {
	if !match.Fits(request.Ad, slot, b.Now) {
		return nil
	}
	takes := match.Consumption(request.Ad, slot, b.Now)
	if last != nil && last.takes == takes {
		return last
	}
	carved := takes.Over(slot)
	return &terms{takes, Charge{request.Submitter, request.Schedd, match.LimitsOf(request.Ad, carved, b.Now), b.Weight(carved)}}
}

func compareLikings(a, b liking) int { return slices.Compare(b[:], a[:]) }
