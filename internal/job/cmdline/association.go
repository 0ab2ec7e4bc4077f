package cmdline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// hostedTypes are those of the Windows Script Host, whose Open shows message boxes where its Open2 prints.
var hostedTypes = []string{".js", ".jse", ".vbs", ".vbe", ".wsf", ".wsh"}

const verbPrefix, verbSuffix = "OPEN_VERB_FOR_", "_FILES"

// VerbKnob returns the extension, such as ".js", that a knob gives the verb for, if it is such a knob.
func VerbKnob(name string) (extension string, ok bool) {
	rest, starts := strings.CutPrefix(strings.ToUpper(name), verbPrefix)
	rest, ends := strings.CutSuffix(rest, verbSuffix)
	return "." + strings.ToLower(rest), starts && ends && rest != ""
}

func associated(script, head string, args arguments, r Request, m Machine) (Command, error) {
	extension, usual := extensionOf(script), "Open"
	if slices.Contains(hostedTypes, extension) {
		usual = "Open2"
	}
	chosen, knob := r.Rules.Verbs[extension], verbPrefix+strings.ToUpper(extension[1:])+verbSuffix
	verb := cmp.Or(chosen, usual)
	template := strings.TrimSpace(m.Association(extension, verb))
	if template == "" {
		return Command{}, notRunnable(head, fmt.Sprintf("this machine's registry has no command for the verb %s of %s files (%s)", verb, extension, knob))
	}
	program, rest := cutProgram(expand(template, r.Env))
	// An editor or a viewer would wait for ever, with nobody to see it.
	if !strings.Contains(rest, "%*") && (chosen == "" || args.String() != "") {
		return Command{}, fmt.Errorf("%s files are opened here with %s, which has no %%* for arguments, and so is taken for a viewer; "+
			"make the interpreter the executable, or have %s name a verb that runs them", extension, template, knob)
	}
	found := isAbsolute(program)
	if found {
		_, err := m.Head(program)
		found = err == nil
	} else {
		program, found = search(program, r.Env, m)
	}
	if !found {
		return Command{}, fmt.Errorf("%s files are run here with %s, whose program is missing or closed to jobs", extension, template)
	}
	if isBatch(program) || strings.HasSuffix(strings.ToLower(program), `\cmd.exe`) {
		return Command{}, fmt.Errorf("%s files are run here with %s, where cmd.exe would take arguments for commands; make the interpreter the executable", extension, template)
	}
	return direct(program, arguments{text: strings.TrimSpace(fill(rest, script, args))}, r.Env), nil
}

// expand replaces each %NAME% that is a variable's.
func expand(template string, env []string) string {
	before, rest, found := strings.Cut(template, "%")
	if !found {
		return template
	}
	if name, after, closed := strings.Cut(rest, "%"); closed && value(env, name) != "" {
		return before + value(env, name) + expand(after, env)
	}
	return before + "%" + expand(rest, env)
}

// cutProgram copes with installers that leave a path with blanks unquoted.
func cutProgram(command string) (program, rest string) {
	if inside, quoted := strings.CutPrefix(command, `"`); quoted {
		program, rest, _ = strings.Cut(inside, `"`)
		return program, rest
	}
	for at, c := range command {
		if c == ' ' && extensionOf(command[:at]) == ".exe" {
			return command[:at], command[at:]
		}
	}
	program, rest, _ = strings.Cut(command, " ")
	return program, rest
}

// fill puts the script and its arguments in their places, in one pass, so that neither is searched for more.
func fill(template, script string, args arguments) string {
	pairs := []string{"%*", strings.TrimPrefix(args.String(), " ")}
	for _, mark := range []string{"%1", "%0", "%L", "%l", "%V", "%v"} {
		pairs = append(pairs, `"`+mark+`"`, `"`+script+`"`, mark, `"`+script+`"`)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}
