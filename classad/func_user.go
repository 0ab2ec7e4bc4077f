package classad

import (
	"maps"
	"os/user"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job/words"
)

// An environment holds NAME=value entries by name.
type environment map[string]string

func (env environment) add(ev *evaluator, entries []string) bool {
	for _, entry := range entries {
		if !ev.spend(1) || words.CheckEntry(entry) != nil {
			return false
		}
		name, _, _ := strings.Cut(entry, "=")
		env[name] = entry
	}
	return true
}

func (env environment) value(ev *evaluator) Value {
	entries := slices.Sorted(maps.Keys(env))
	for i, name := range entries {
		entries[i] = env[name]
	}
	var b strings.Builder
	ev.write(&b, words.JoinEnvironment(entries))
	return String(b.String())
}

func envV1ToV2(ev *evaluator, args []Value) Value {
	env := environment{}
	if !env.add(ev, words.SplitEnv(strings.ReplaceAll(args[0].text(), "\n", ";"))) {
		return Error()
	}
	return env.value(ev)
}

func mergeEnvironment(ev *evaluator, args []Value) Value {
	env := environment{}
	for i := range args {
		entries, err := words.SplitEnvironment(optional(args, i, ""))
		if err != nil || !env.add(ev, entries) {
			return Error()
		}
	}
	return env.value(ev)
}

// userLookupSteps is the price of reading the system's list of accounts.
const userLookupSteps = 1000

func userHome(ev *evaluator, args []Value) Value {
	name, isString := args[0].AsString()
	if isString && ev.spend(userLookupSteps) {
		if account, err := user.Lookup(name); err == nil && account.HomeDir != "" {
			return String(account.HomeDir)
		}
	}
	switch {
	case optional(args, 1, "") != "":
		return args[1]
	case isString || args[0].IsUndefined():
		return Undefined()
	}
	return Error()
}

func userMap(ev *evaluator, args []Value) Value {
	if anyIs(args[:2], ErrorKind) {
		return Error()
	}
	var groups string
	found := ev.env.UserMap != nil && allAre(args[:2], StringKind)
	if found {
		groups, found = ev.env.UserMap(args[0].text(), args[1].text())
	}
	if found && len(args) == 2 {
		return String(groups)
	}
	var choice Value
	for group := range ev.items(String(groups), nil, 0) {
		if choice.IsUndefined() || equalFold(group, optional(args, 2, "")) {
			choice = String(group)
		}
	}
	if choice.IsUndefined() && len(args) == 4 {
		return args[3]
	}
	return choice
}
