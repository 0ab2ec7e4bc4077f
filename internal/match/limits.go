package match

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Limits is what a job takes of the pool's concurrency limits, as in "db,solver:2".
// Those that [ParseLimits] returns are equal if they mean the same.
type Limits string

var concurrencyLimits = classad.NameOf("ConcurrencyLimits")

// LimitsOf returns what a job takes if it runs in a slot.
func LimitsOf(jobAd, slot classad.Scope, now time.Time) Limits {
	text, _ := classad.Env{My: jobAd, Target: slot, Now: now}.Attr(concurrencyLimits).AsString()
	return ParseLimits(text)
}

// HasLimits reports whether there could be a slot in which a job takes any.
func HasLimits(jobAd classad.Scope) bool {
	expr := jobAd.Lookup(concurrencyLimits)
	value, constant := expr.Constant()
	text, _ := value.AsString()
	return expr != nil && (!constant || text != "")
}

// ParseLimits reads names in any letter case, between commas or blanks. An amount that is not a positive number counts as 1.
func ParseLimits(text string) Limits {
	if text == "" {
		return ""
	}
	const most = 1e15 // so that sums stay finite
	amounts := map[string]float64{}
	for item := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if name, amount := cutAmount(item); name != "" {
			amounts[name] = min(amounts[name]+amount, most)
		}
	}
	items := slices.Sorted(maps.Keys(amounts))
	for i, name := range items {
		if amounts[name] != 1 {
			items[i] += ":" + strconv.FormatFloat(amounts[name], 'g', -1, 64)
		}
	}
	return Limits(strings.Join(items, ","))
}

func cutAmount(item string) (name string, amount float64) {
	name, number, given := strings.Cut(item, ":")
	if given {
		amount, _ = strconv.ParseFloat(number, 64)
	}
	if amount <= 0 || math.IsNaN(amount) {
		amount = 1
	}
	return name, amount
}

// All yields each limit's name with its amount.
func (l Limits) All() iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for item := range strings.SplitSeq(string(l), ",") {
			if item != "" && !yield(cutAmount(item)) {
				return
			}
		}
	}
}

var slotWeight = classad.NameOf("SlotWeight")

// Weight returns what a slot counts for in a share of the pool: its SlotWeight or, if that is no amount, its cores.
func Weight(slot classad.Scope) float64 {
	const heaviest = 1e15
	if weight, ok := (classad.Env{My: slot}).Attr(slotWeight).AsReal(); ok && weight >= 0 && weight <= heaviest {
		return weight
	}
	return float64(Of(slot).Cpus)
}

// The attributes in which a claimed slot has the terms of its grant, besides those that people read.
const (
	// GrantedSubmitter is absent when that is the slot's RemoteUser.
	GrantedSubmitter = "RemoteSubmitter"
	GrantedLimits    = "MatchedConcurrencyLimits"
	// ExprPrefix starts the names of NEGOTIATOR_MATCH_EXPRS.
	ExprPrefix = "NegotiatorMatchExpr"
)

// Charged returns what a claimed slot counts against.
func Charged(slot classad.Scope) (submitter string, _ Limits) {
	has := job.Of(slot)
	return cmp.Or(has.Text(GrantedSubmitter), has.Text("RemoteUser")), ParseLimits(has.Text(GrantedLimits))
}
