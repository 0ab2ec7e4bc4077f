package slots

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Shape is what a type of slot gets of each resource. The zero value is an even share of what other slots leave.
type Shape struct {
	shares  map[string]share // by the resource's name
	blanket share            // of the others
}

// A share is a fraction of a resource, an amount of it, or with neither, "auto".
type share struct {
	given      bool
	fraction   float64
	amount     int64
	constraint *classad.Expr // on the devices
}

func (s Shape) of(resource string) share {
	if share, ok := s.shares[resource]; ok {
		return share
	}
	return s.blanket
}

// The standard resources go by any start of these words. Swap is accepted, and nothing comes of it.
var standardNames = [][2]string{
	{"cpus", "Cpus"}, {"cores", "Cpus"}, {"memory", "Memory"}, {"ram", "Memory"}, {"disk", "Disk"}, {"swap", "Swap"}, {"virtualmemory", "Swap"},
}

// ParseShape reads the value of a SLOT_TYPE_<N>, for a machine with these custom resources.
func ParseShape(text string, custom []string) (Shape, error) {
	shape, blanketed := Shape{shares: map[string]share{}}, false
	for _, item := range items(text) {
		term, constraint, constrained := strings.Cut(item, ":")
		word, value, named := strings.Cut(term, "=")
		var resource string
		var err error
		if named {
			resource, err = resourceNamed(strings.TrimSpace(word), custom)
		} else {
			value = word
		}
		if err != nil {
			return Shape{}, err
		}
		s, err := parseShare(strings.TrimSpace(value), resource)
		if err == nil && constrained {
			s.constraint, err = classad.ParseOld(constraint)
		}
		_, repeated := shape.shares[resource]
		switch {
		case err != nil:
		case constrained && !slices.Contains(custom, resource):
			err = errors.New("only a custom resource can have a constraint")
		case repeated || !named && blanketed:
			err = errors.New("an earlier item gives that share already")
		case named:
			shape.shares[resource] = s
		default:
			shape.blanket, blanketed = s, true
		}
		if err != nil {
			return Shape{}, fmt.Errorf("in %.60q, %w", item, err)
		}
	}
	return shape, nil
}

// nextItem finds an item that only blanks part from the one before.
var nextItem = source.Pattern(`^([^:=]*=\s*[^:=\s][^:=]*?|[^:=\s][^:=]*?)\s+([A-Za-z_]\w*\s*=.*)$`)

// items splits at line ends, and at commas that are outside a constraint's quotes and brackets.
func items(text string) (all []string) {
	add := func(item string) {
		for item = strings.TrimSpace(item); item != ""; {
			parts := nextItem().FindStringSubmatch(item)
			if parts == nil {
				parts = []string{item, item, ""}
			}
			all, item = append(all, parts[1]), parts[2]
		}
	}
	from, depth, quoted := 0, 0, false
	for i, c := range []byte(text) {
		switch {
		case c == '\n' || c == ',' && depth == 0 && !quoted:
			add(text[from:i])
			from, depth, quoted = i+1, 0, false
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '(' || c == '{' || c == '['):
			depth++
		case !quoted && (c == ')' || c == '}' || c == ']'):
			depth--
		}
	}
	add(text[from:])
	return all
}

func resourceNamed(word string, custom []string) (string, error) {
	if at := slices.IndexFunc(custom, func(name string) bool { return strings.EqualFold(name, word) }); at >= 0 {
		return custom[at], nil
	}
	for _, standard := range standardNames {
		if word != "" && strings.HasPrefix(standard[0], strings.ToLower(word)) {
			return standard[1], nil
		}
	}
	return "", fmt.Errorf("%.40q is none of this machine's resources, which are %s", word, strings.Join(append([]string{"Cpus", "Memory", "Disk"}, custom...), ", "))
}

var (
	ratio = source.Pattern(`^([\d.]+)\s*(?:%|/\s*([\d.]+))$`)
	sized = source.Pattern(`(?i)^([\d.]+)\s*([kmgt])i?b?$`)
)

// parseShare reads a share of a resource, or for "" of any.
func parseShare(text, resource string) (share, error) {
	if strings.EqualFold(text, "auto") {
		return share{}, nil
	}
	if parts := ratio().FindStringSubmatch(text); parts != nil {
		above, err := strconv.ParseFloat(parts[1], 64)
		below, _ := strconv.ParseFloat(cmp.Or(parts[2], "100"), 64) // or it is 0, and refused
		if err != nil || !(above/below <= 1) {
			return share{}, errors.New("a share is at most the whole")
		}
		return share{given: true, fraction: above / below}, nil
	}
	if resource == "" {
		return share{}, errors.New("a share of every resource must be a fraction, a percentage or auto")
	}
	scale := 1.0
	if parts := sized().FindStringSubmatch(text); parts != nil && (resource == "Memory" || resource == "Disk" || resource == "Swap") {
		power := strings.Index("kmgt", strings.ToLower(parts[2]))
		if resource == "Memory" {
			power--
		}
		text, scale = parts[1], math.Pow(1024, float64(power))
	}
	amount, err := macro.Real(text)
	if amount *= scale; err != nil || !(0 <= amount && amount <= match.MaxAmount) {
		return share{}, errors.New("a share is a number, a fraction such as 1/4, a percentage or auto")
	}
	if amount != math.Trunc(amount) && scale == 1 && resource != "Memory" && resource != "Disk" {
		return share{}, errors.New("the amount must be a whole number")
	}
	return share{given: true, amount: int64(amount)}, nil
}
