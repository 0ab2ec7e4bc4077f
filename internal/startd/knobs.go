package startd

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// knobs reads many values and keeps the errors, so that one start reports them all.
type knobs struct {
	*config.Reader
}

// blame records what is wrong with a knob, at its definition.
func (k *knobs) blame(name string, err error) {
	if err != nil {
		k.Refuse(name, name+": "+err.Error(), "")
	}
}

func (k *knobs) placeOf(name string) (pos source.Pos) {
	if definition, ok := k.Definition(name); ok {
		pos = definition.Pos
	}
	return pos
}

// suffixes returns what follows a prefix in the names that are set, each once and as it was spelled.
func (k *knobs) suffixes(prefix string) (found []string) {
	for _, definition := range k.Definitions() {
		name := definition.Name[strings.LastIndexByte(definition.Name, '.')+1:] // STARTD.NAME counts as NAME
		if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) && k.Get(name) != "" {
			found = appendName(found, name[len(prefix):])
		}
	}
	return found
}

// forSlot returns the name under which a knob is to be read for one root slot.
func (k *knobs) forSlot(slot slots.Slot, name string) string { return slot.Knob(name, k.Configured) }

// attributeNames reads a knob that lists some.
func (k *knobs) attributeNames(list string) (names []string) {
	for _, name := range k.List(list) {
		if name = strings.TrimPrefix(name, "+"); job.IsName(name) {
			names = appendName(names, name)
		} else {
			k.blame(list, fmt.Errorf("%q cannot be the name of an attribute", name))
		}
	}
	return names
}

func (k *knobs) absolutePath(knob string) string {
	path := k.Get(knob)
	if path != "" && !filepath.IsAbs(path) {
		k.blame(knob, fmt.Errorf("%.200s is not an absolute path", path))
	}
	return path
}

// variables reads a knob that has the syntax of the submit command environment.
func (k *knobs) variables(knob string) []string {
	return k.words(knob, words.SplitEnvironment, words.SplitEnv)
}

// words splits a knob by the quoting syntax if it is in double quotes, and otherwise by the older.
func (k *knobs) words(knob string, split func(string) ([]string, error), splitPlain func(string) []string) []string {
	list, err := words.SplitEither(k.Get(knob), split, splitPlain)
	if err != nil {
		k.blame(knob, err)
	}
	return list
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func appendName(names []string, name string) []string {
	if hasName(names, name) {
		return names
	}
	return append(names, name)
}
