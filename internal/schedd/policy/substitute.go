package policy

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

const opener = "$$("

// ExpandedPrefix starts the name under which a job keeps an attribute with its $$() filled in.
const ExpandedPrefix = "MATCH_EXP_"

// pathAttributes name files that the access point reads or writes for a worker.
var pathAttributes = []string{
	"Iwd", "Cmd", "In", "Out", "Err", "TransferInput", "TransferOutput", "TransferOutputRemaps", "TransferCheckpoint",
	"TransferPlugins", "PublicInputFiles", "OutputDirectory", "OutputDestination", "EC2AccessKeyId", "EC2SecretAccessKey",
	"EC2SessionToken",
}

// A Match is a job, and the slot that it is about to start in.
type Match struct {
	Job, Slot classad.Scope
	Now       time.Time
	// Foreign is set for another machine, which must not get to choose the access point's files.
	Foreign bool
}

// Substitute fills in the $$() of a job's strings. It returns each result, under [ExpandedPrefix], and each
// value that the slot gave, under MATCH_. An error is a reason to hold the job.
func (m Match) Substitute(attributes iter.Seq2[string, *classad.Expr]) (job.Packed, error) {
	found, size := classad.NewAd(), 0
	for name, expr := range attributes {
		value, _ := expr.Constant()
		text, _ := value.AsString()
		if !strings.Contains(text, opener) || strings.HasPrefix(name, "MATCH_") || strings.HasSuffix(name, "Reason") {
			continue
		}
		var expanded strings.Builder
		for before, inside, rest, ok := cutReference(text); ; before, inside, rest, ok = cutReference(rest) {
			if expanded.WriteString(before); !ok {
				break
			}
			piece, err := m.resolve(name, inside, found)
			if err != nil {
				return "", fmt.Errorf("$$(%.200s) in %s cannot be expanded: %w", inside, name, err)
			}
			if expanded.WriteString(piece); size+expanded.Len() > job.MaxAdBytes/4 {
				return "", fmt.Errorf("the $$() in %s expand past the limit of %d MiB", name, job.MaxAdBytes>>22)
			}
		}
		size += expanded.Len()
		found.SetValue(ExpandedPrefix+name, classad.String(expanded.String()))
	}
	return job.Pack(found.All()), nil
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

func (m Match) resolve(attribute, inside string, found *classad.Ad) (string, error) {
	env := classad.Env{My: m.Slot, Target: m.Job, Now: m.Now, MaxSteps: steps}
	var value classad.Value
	fromSlot, slot := true, job.Of(m.Slot).Text("Name")
	if source, computed := strings.CutPrefix(inside, "["); computed {
		expr, err := classad.ParseOld(strings.TrimSuffix(source, "]"))
		if err != nil {
			return "", err
		}
		env.My, env.Target = m.Job, m.Slot
		if value = env.Eval(expr); value.IsUndefined() || value.Kind() == classad.ErrorKind {
			return "", fmt.Errorf("it is %v on %s", value, slot)
		}
		env.Target = nil
		fromSlot = env.Eval(expr).String() != value.String()
	} else {
		name, otherwise, hasDefault := strings.Cut(inside, ":")
		switch value = env.Attr(classad.NameOf(name)); {
		case strings.EqualFold(name, "DOLLARDOLLAR"):
			return "$$", nil
		case value.IsUndefined() && hasDefault:
			return otherwise, nil
		case value.IsUndefined() || !job.IsName(name):
			return "", fmt.Errorf("%s has no attribute %.200s. Require it, as in requirements = !isUndefined(TARGET.%.200[2]s), or give a default after a colon", slot, name)
		}
		found.SetValue("MATCH_"+name, classad.String(plain(value)))
	}
	if text := plain(value); fromSlot && m.Foreign && m.namesFiles(attribute) && (strings.ContainsAny(text, `/\,;=:`) || strings.HasPrefix(text, ".") || text == "") {
		return "", fmt.Errorf("%s gives %.200q, and another machine may supply only a plain part of a name for a file of the access point", slot, text)
	}
	return plain(value), nil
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
