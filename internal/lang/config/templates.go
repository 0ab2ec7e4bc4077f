package config

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Each file is a category, in which a line "=== Name" starts a template.
//
//go:embed templates/*.conf
var templateFiles embed.FS

// Categories returns the words that may follow "use".
func Categories() []string { return []string{"FEATURE", "POLICY", "ROLE", "SECURITY"} }

// Templates returns the names and the texts of the templates in a category.
func Templates(category string) (names, texts []string, err error) {
	file, err := templateFiles.ReadFile("templates/" + strings.ToLower(category) + ".conf")
	if err != nil {
		return nil, nil, source.Problem{
			Cause:  fmt.Sprintf("there is no category of templates named %.60q", category),
			Remedy: "there are " + strings.Join(Categories(), ", "),
		}
	}
	for _, section := range strings.Split("\n"+string(file), "\n=== ")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		names, texts = append(names, strings.TrimSpace(name)), append(texts, strings.TrimSpace(text))
	}
	return names, texts, nil
}

// Template returns the text that "use category : name" stands for, before its arguments are filled in.
func Template(category, name string) (string, error) {
	names, texts, err := Templates(category)
	if err != nil || name == "" {
		return "", err
	}
	if i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return texts[i], nil
	}
	category = strings.ToUpper(category)
	remedy := "condor_config_val use " + category + " lists them"
	if nearest, ok := source.Nearest(name, slices.Values(names)); ok {
		remedy = "did you mean " + nearest + "?"
	}
	return "", source.Problem{Cause: fmt.Sprintf("there is no %s template named %.60q", category, name), Remedy: remedy}
}
