package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

const opener = "$$("

// pathAttributes name files that the access point reads or writes for a worker.
var pathAttributes = []string{
	"Iwd", "Cmd", "In", "Out", "Err", "TransferInput", "TransferOutput", "TransferOutputRemaps", "TransferCheckpoint",
	"TransferPlugins", "PublicInputFiles", "OutputDirectory", "OutputDestination", "EC2AccessKeyId", "EC2SecretAccessKey",
	"EC2SessionToken",
}

// The whole queue waits while a job's $$() are filled in, so they get few evaluations, and short ones.
const (
	maxEvaluations    = 256
	substitutionSteps = 2_000
)

// A Match is a job, and the slot that it is about to start in.
type Match struct {
	Job  *classad.Ad
	Slot classad.Scope
	Now  time.Time
	// Foreign is set for another machine, which must not get to choose the access point's files.
	Foreign bool
}

type substitution struct {
	Match
	found       *classad.Ad
	ofSlot      map[classad.Name]classad.Value
	evaluations int
	size        int
}

// Substitute fills in the $$() of a job's strings. It returns each result, under [job.ExpandedPrefix], and each
// value that the slot gave, under MATCH_. An error is a reason to hold the job.
func (m Match) Substitute() (job.Packed, error) {
	s := substitution{Match: m, found: classad.NewAd(), ofSlot: map[classad.Name]classad.Value{}}
	for name, expr := range m.Job.All() {
		if text, ok := job.Substitutable(name, expr); ok {
			if err := s.expand(name, text); err != nil {
				return "", err
			}
		}
	}
	return job.Pack(s.found.All()), nil
}

func (s *substitution) expand(name, text string) error {
	var expanded strings.Builder
	guarded := s.Foreign && s.namesFiles(name)
	for before, inside, rest, ok := cutReference(text); ; before, inside, rest, ok = cutReference(rest) {
		if expanded.WriteString(before); !ok {
			break
		}
		piece, fromSlot, err := s.resolve(inside)
		if err == nil && guarded && fromSlot && !isPlainPart(piece) {
			err = fmt.Errorf("%s gives %.200q, and another machine may supply only a plain part of a name for a file of the access point", s.slotName(), piece)
		}
		if err != nil {
			return fmt.Errorf("$$(%.200s) in %s cannot be expanded: %w", inside, name, err)
		}
		if s.evaluations > maxEvaluations {
			return fmt.Errorf("the job's $$() are past the limit of %d expressions and different names", maxEvaluations)
		}
		if expanded.WriteString(piece); s.size+expanded.Len() > job.MaxAdBytes/4 {
			return fmt.Errorf("the $$() in %s expand past the limit of %d MiB", name, job.MaxAdBytes>>22)
		}
	}
	s.size += expanded.Len()
	s.found.SetValue(job.ExpandedPrefix+name, classad.String(expanded.String()))
	return nil
}

func cutReference(text string) (before, inside, after string, ok bool) {
	before, rest, _ := strings.Cut(text, opener)
	if strings.HasPrefix(rest, "[") {
		inside, after, ok = strings.Cut(rest, "])")
		inside += "]"
	} else {
		inside, after, ok = strings.Cut(rest, ")")
	}
	if !ok {
		return text, "", "", false
	}
	return before, inside, after, true
}

func (s *substitution) resolve(inside string) (text string, fromSlot bool, _ error) {
	if source, computed := strings.CutPrefix(inside, "["); computed {
		return s.compute(strings.TrimSuffix(source, "]"))
	}
	name, otherwise, hasDefault := strings.Cut(inside, ":")
	if strings.EqualFold(name, "DOLLARDOLLAR") {
		return "$$", false, nil
	}
	key := classad.NameOf(name)
	value, known := s.ofSlot[key]
	if !known {
		s.evaluations++
		if value = (classad.Env{My: s.Slot, Target: s.Job, Now: s.Now, MaxSteps: substitutionSteps}).Attr(key); !value.IsUndefined() {
			value = classad.String(plain(value))
		}
		s.ofSlot[key] = value
	}
	switch {
	case value.IsUndefined() && hasDefault:
		return otherwise, false, nil
	case value.IsUndefined() || !job.IsName(name):
		return "", false, fmt.Errorf("%s has no attribute %.200s. Require it, as in requirements = !isUndefined(TARGET.%.200[2]s), or give a default after a colon", s.slotName(), name)
	}
	// A worker can put a $$() in a job's ad, and so must not get to name an expanded attribute.
	if noted := "MATCH_" + name; !strings.HasPrefix(strings.ToUpper(noted), job.ExpandedPrefix) {
		s.found.SetValue(noted, value)
	}
	return plain(value), true, nil
}

func (s *substitution) compute(source string) (text string, fromSlot bool, _ error) {
	s.evaluations++
	expr, err := classad.ParseOld(source)
	if err != nil {
		return "", false, err
	}
	env := classad.Env{My: s.Job, Target: s.Slot, Now: s.Now, MaxSteps: substitutionSteps}
	value := env.Eval(expr)
	if value.IsUndefined() || value.Kind() == classad.ErrorKind {
		return "", false, fmt.Errorf("it is %v on %s", value, s.slotName())
	}
	env.Target = nil
	return plain(value), env.Eval(expr).String() != value.String(), nil
}

func (m Match) slotName() string { return job.Of(m.Slot).Text("Name") }

// isPlainPart reports whether a text stays one visible name in a path or a list, whose items lose their outer spaces.
func isPlainPart(text string) bool {
	return text != "" && text == strings.TrimSpace(text) && text[0] != '.' && !strings.ContainsAny(text, `/\,;=:%`)
}

func (m Match) namesFiles(attribute string) bool {
	if strings.EqualFold(attribute, "Cmd") && !job.Of(m.Job).Bool("TransferExecutable", true) {
		return false
	}
	return slices.ContainsFunc(pathAttributes, func(name string) bool { return strings.EqualFold(name, attribute) })
}

func plain(value classad.Value) string {
	if text, ok := value.AsString(); ok {
		return text
	}
	return value.OldString()
}
