package configval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
)

// printTemplates answers "use CATEGORY" and "use CATEGORY:TEMPLATE".
func (r *request) printTemplates(words []string) error {
	if len(words) == 0 {
		return errors.New("use needs a category: one of " + strings.Join(config.Categories(), ", "))
	}
	category, template, _ := strings.Cut(strings.Join(words, " "), ":")
	category = strings.ToUpper(strings.TrimSpace(category))
	names, _, err := config.Templates(category)
	if err != nil {
		return err
	}
	name, arguments, _ := strings.Cut(template, "(")
	if name = strings.TrimSpace(name); name == "" {
		slices.SortFunc(names, func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
		fmt.Fprintf(r.stdout, "use %s accepts\n  %s\n", category, strings.Join(names, "\n  "))
		return nil
	}
	text, err := config.Template(category, name)
	if err != nil {
		return err
	}
	verb := "is"
	if r.expand {
		verb, text = "expands to", macro.FillArguments(text, strings.TrimSuffix(strings.TrimSpace(arguments), ")"))
	}
	name = names[slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })]
	fmt.Fprintf(r.stdout, "use %s:%s %s\n\t%s\n", category, name, verb, strings.ReplaceAll(text, "\n", "\n\t"))
	return nil
}
