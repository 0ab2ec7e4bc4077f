package classad

import (
	"iter"
	"math/bits"
	"slices"
)

// A Scope is anything that has attributes. Lookup returns nil for one that it lacks.
// One that also has an All method like [Ad.All] can be the value of MY or TARGET as a whole.
type Scope interface{ Lookup(Name) *Expr }

// An Ad is a set of named expressions. It keeps the order and the spelling in which names were
// first set. A nil *Ad reads as empty. Any number of goroutines may read an ad that none is changing.
type Ad struct {
	attributes []attribute
	// Past smallAd attributes, index is a hash table of their positions plus one, at most half full. It is several times
	// quicker than a map to fill, to copy and to search.
	index  []uint32
	parent *Ad
}

type attribute struct {
	name     Name
	expr     *Expr // nil hides the parent's
	spelling string
}

// smallAd is the size up to which a scan beats an index.
const smallAd = 12

// NewAd returns an empty ad.
func NewAd() *Ad { return &Ad{} }

// adWithRoom is for a reader that can guess how many attributes will come.
func adWithRoom(guess int) *Ad {
	const most = 256
	return &Ad{attributes: make([]attribute, 0, min(guess, most))}
}

// Child returns an empty ad that inherits the receiver's attributes, and sees later changes to them.
func (ad *Ad) Child() *Ad { return &Ad{parent: ad} }

// Clone returns a copy of the ad. The copy of a child has the same parent.
func (ad *Ad) Clone() *Ad {
	if ad == nil {
		return NewAd()
	}
	return &Ad{attributes: slices.Clone(ad.attributes), index: slices.Clone(ad.index), parent: ad.parent}
}

// flatten returns a copy that has no parent.
func (ad *Ad) flatten() *Ad {
	if ad == nil || ad.parent == nil {
		return ad.Clone()
	}
	flat := NewAd()
	for a := range ad.all() {
		flat.set(a)
	}
	return flat
}

func (ad *Ad) find(name Name) (int, bool) {
	if ad.index != nil {
		i := int(*ad.cell(name)) - 1
		return i, i >= 0
	}
	for i := range ad.attributes {
		if ad.attributes[i].name == name {
			return i, true
		}
	}
	return 0, false
}

// Lookup returns the expression of an attribute, or nil.
func (ad *Ad) Lookup(name Name) *Expr {
	for ; ad != nil; ad = ad.parent {
		if i, ok := ad.find(name); ok {
			return ad.attributes[i].expr
		}
	}
	return nil
}

// Get is [Ad.Lookup] for a name in any letter case.
func (ad *Ad) Get(name string) *Expr { return ad.Lookup(NameOf(name)) }

// Eval returns the value of an attribute, with no target.
func (ad *Ad) Eval(name string) Value { return Env{My: ad}.Attr(NameOf(name)) }

// Set gives an attribute an expression. A nil one deletes it.
func (ad *Ad) Set(name string, e *Expr) {
	if e == nil {
		ad.Delete(name)
		return
	}
	ad.set(attribute{NameOf(name), e, name})
}

// SetValue gives an attribute a constant value.
func (ad *Ad) SetValue(name string, v Value) { ad.Set(name, Literal(v)) }

func (ad *Ad) set(a attribute) {
	if i, ok := ad.find(a.name); ok {
		ad.attributes[i].expr = a.expr
		return
	}
	if ad.attributes == nil {
		ad.attributes = make([]attribute, 0, 4)
	}
	if ad.attributes = append(ad.attributes, a); 2*len(ad.attributes) <= len(ad.index) {
		*ad.cell(a.name) = uint32(len(ad.attributes))
	} else if len(ad.attributes) > smallAd {
		ad.reindex()
	}
}

// cell returns the place in the index that has a name, or else would get it.
func (ad *Ad) cell(name Name) *uint32 {
	for at := name.hash(); ; at++ {
		if cell := &ad.index[at&uint32(len(ad.index)-1)]; *cell == 0 || ad.attributes[*cell-1].name == name {
			return cell
		}
	}
}

// reindex makes an index with room for as many attributes as the ad has.
func (ad *Ad) reindex() {
	ad.index = make([]uint32, 2<<bits.Len(uint(max(cap(ad.attributes), smallAd)-1)))
	for i := range ad.attributes {
		*ad.cell(ad.attributes[i].name) = uint32(i + 1)
	}
}

// Delete removes an attribute. An inherited one is hidden, and the parent keeps it.
// It may be called in a loop over the ad.
func (ad *Ad) Delete(name string) {
	if ad == nil {
		return
	}
	key := NameOf(name)
	if ad.parent.Lookup(key) != nil {
		ad.set(attribute{key, nil, name})
	} else if i, ok := ad.find(key); ok {
		ad.attributes = slices.Concat(ad.attributes[:i], ad.attributes[i+1:]) // a loop may be reading the old slice
		if ad.index != nil {
			ad.reindex()
		}
	}
}

// Len returns the number of attributes, inherited ones included.
func (ad *Ad) Len() (n int) {
	if ad != nil && ad.parent == nil {
		return len(ad.attributes)
	}
	for range ad.all() {
		n++
	}
	return n
}

// All yields every attribute once: first those inherited and not overridden, then the ad's own.
func (ad *Ad) All() iter.Seq2[string, *Expr] {
	return func(yield func(string, *Expr) bool) {
		ad.visit(ad, func(a attribute) bool { return yield(a.spelling, a.expr) })
	}
}

// Own yields the attributes that were set on the ad itself.
func (ad *Ad) Own() iter.Seq2[string, *Expr] {
	return func(yield func(string, *Expr) bool) {
		if ad == nil {
			return
		}
		for _, a := range ad.attributes {
			if a.expr != nil && !yield(a.spelling, a.expr) {
				return
			}
		}
	}
}

func (ad *Ad) all() iter.Seq[attribute] {
	return func(yield func(attribute) bool) { ad.visit(ad, yield) }
}

// visit yields those attributes of an ancestor, and of its own ancestors, that show through to ad.
func (ad *Ad) visit(ancestor *Ad, yield func(attribute) bool) bool {
	if ancestor == nil {
		return true
	}
	if !ad.visit(ancestor.parent, yield) {
		return false
	}
	for _, a := range ancestor.attributes {
		if a.expr != nil && !ad.overrides(ancestor, a.name) && !yield(a) {
			return false
		}
	}
	return true
}

func (ad *Ad) overrides(ancestor *Ad, name Name) bool {
	for ; ad != ancestor; ad = ad.parent {
		if _, ok := ad.find(name); ok {
			return true
		}
	}
	return false
}

// String returns the ad on one line in the new syntax, which [ParseAd] reads back exactly.
func (ad *Ad) String() string {
	const usualLine = 40
	attributes := exactStyle.inOrder(ad)
	return string(exactStyle.appendAd(make([]byte, 0, usualLine*len(attributes)), attributes))
}
