package job

import (
	"hash/maphash"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
)

// A Lean is a checked ad that shares what it can with others like it. The clusters of one submit file, or the claimed
// slots of a pool, have the same attributes in the same order and differ in a few values. So each keeps only those lines,
// and one of them, their model, is kept whole and parsed. It never changes.
type Lean struct {
	model       *model
	differences Packed // in the model's order
	size        int
}

type model struct {
	packed Packed
	ad     *classad.Ad
}

const (
	maxDifferences = 512 // bytes, which are searched and parsed at each look-up
	modelsPerShape = 4
	maxModelsBytes = 1 << 20
)

// models holds the latest, by a hash of their names.
var models struct {
	sync.Mutex
	byShape map[uint64][modelsPerShape]*model
	bytes   int
}

var shapeSeed = maphash.MakeSeed()

// Lean returns the ad in that form, or the error that [Packed.Unpack] would.
func (p Packed) Lean() (Lean, error) {
	var shape, lines uint64
	for name := range p.All() {
		shape, lines = 31*shape+maphash.String(shapeSeed, name), lines+1
	}
	models.Lock()
	known := models.byShape[shape]
	models.Unlock()
	for _, m := range known {
		if differences, ok := m.differences(p); ok {
			return Lean{m, differences, len(p)}, nil
		}
	}
	ad, err := p.Unpack(nil)
	if err != nil {
		return Lean{}, err
	}
	m := &model{p, ad}
	// A line stands for its attribute only if no name is repeated.
	if uint64(ad.Len()) == lines && strings.HasSuffix(string(p), "\n") && len(p) < maxModelsBytes/8 {
		m.remember(shape)
	}
	return Lean{m, "", len(p)}, nil
}

func (m *model) remember(shape uint64) {
	models.Lock()
	defer models.Unlock()
	if models.bytes += len(m.packed); models.byShape == nil || models.bytes > maxModelsBytes {
		models.byShape, models.bytes = map[uint64][modelsPerShape]*model{}, len(m.packed)
	}
	latest, earlier := [modelsPerShape]*model{m}, models.byShape[shape]
	copy(latest[1:], earlier[:])
	models.byShape[shape] = latest
}

// differences returns the lines of an ad that the model lacks, if the two are alike and those lines are valid.
func (m *model) differences(p Packed) (_ Packed, ok bool) {
	if m == nil {
		return "", false
	}
	differing, rest := make([]byte, 0, maxDifferences), string(p)
	for line := range strings.Lines(string(m.packed)) {
		if rest, ok = strings.CutPrefix(rest, line); ok {
			continue
		}
		head, end := line[:strings.Index(line, separator)+len(separator)], strings.IndexByte(rest, '\n')
		if !strings.HasPrefix(rest, head) || end < 0 || len(differing)+end >= maxDifferences || checkExpr(rest[len(head):end]) != nil {
			return "", false
		}
		differing, rest = append(differing, rest[:end+1]...), rest[end+1:]
	}
	return Packed(differing), rest == ""
}

// Lookup makes Lean a [classad.Scope].
func (l Lean) Lookup(name classad.Name) *classad.Expr {
	expr := l.model.ad.Lookup(name)
	if expr == nil {
		return nil
	}
	if text, ok := l.differences.Text(name.String()); ok {
		return exprOf(text, parseShared)
	}
	return expr
}

// Size returns the length of [Lean.Packed].
func (l Lean) Size() int { return l.size }

// Packed returns the text that the ad was made from.
func (l Lean) Packed() Packed {
	if l.differences == "" {
		return l.model.packed
	}
	var whole strings.Builder
	whole.Grow(l.size)
	rest := string(l.differences)
	for line := range strings.Lines(string(l.model.packed)) {
		if strings.HasPrefix(rest, line[:strings.Index(line, separator)+len(separator)]) {
			end := strings.IndexByte(rest, '\n') + 1
			line, rest = rest[:end], rest[end:]
		}
		whole.WriteString(line)
	}
	return Packed(whole.String())
}

// Ad returns the ad parsed, which must not be changed.
func (l Lean) Ad() *classad.Ad {
	if l.differences == "" {
		return l.model.ad
	}
	ad, _ := l.differences.Unpack(l.model.ad) // they have been checked
	return ad
}
