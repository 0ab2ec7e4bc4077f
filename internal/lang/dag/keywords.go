package dag

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A keyword starts a command. One with no apply defines nodes; the others are obeyed when their file's nodes all exist.
type keyword struct {
	name, usage string
	apply       func(*scope, *command)
}

var keywords = []keyword{
	{"JOB", "JOB NAME FILE [DIR DIRECTORY] [NOOP] [DONE]", nil},
	{"PARENT", "PARENT NAME... CHILD NAME...", (*scope).strongLink},
	{"VARS", `VARS NAME [PREPEND|APPEND] MACRO="VALUE"...`, (*scope).vars},
	{"RETRY", "RETRY NAME TIMES [UNLESS-EXIT STATUS]", (*scope).retry},
	{"SCRIPT", "SCRIPT [DEFER STATUS SECONDS] [DEBUG FILE STDOUT|STDERR|ALL] PRE|POST|HOLD NAME PROGRAM [ARGUMENT...]", (*scope).script},
	{"PRIORITY", "PRIORITY NAME NUMBER", (*scope).priority},
	{"CATEGORY", "CATEGORY NAME CATEGORY", (*scope).category},
	{"MAXJOBS", "MAXJOBS CATEGORY NUMBER", (*scope).maxJobs},
	{"DONE", "DONE NAME", (*scope).done},
	{"PRE_SKIP", "PRE_SKIP NAME STATUS", (*scope).preSkip},
	{"ABORT-DAG-ON", "ABORT-DAG-ON NAME STATUS [RETURN STATUS]", (*scope).abort},
	{"TOLERANCE", "TOLERANCE NAME FAILURES[%] [FAIL-FAST|WAIT]", (*scope).tolerance},
	{"SAVE_POINT_FILE", "SAVE_POINT_FILE NAME [FILE]", (*scope).savePoint},
	{"WEAK", "WEAK PARENT NAME... CHILD NAME...", (*scope).weakLink},
	{"NODE", "NODE NAME FILE [DIR DIRECTORY] [NOOP] [DONE]", nil},
	{"SUBDAG", "SUBDAG EXTERNAL NAME FILE [DIR DIRECTORY] [NOOP] [DONE]", nil},
	{"FINAL", "FINAL NAME FILE [DIR DIRECTORY] [NOOP]", nil},
	{"SERVICE", "SERVICE NAME FILE [DIR DIRECTORY] [NOOP]", nil},
	{"PROVISIONER", "PROVISIONER NAME FILE [DIR DIRECTORY]", nil},
	{"SUBMIT-DESCRIPTION", "SUBMIT-DESCRIPTION NAME {, its lines, and }", nil},
	{"SPLICE", "SPLICE NAME FILE [DIR DIRECTORY]", nil},
	{"INCLUDE", "INCLUDE FILE", nil},
	{"CONNECT", "CONNECT SPLICE SPLICE", (*scope).connect},
	{"PIN_IN", "PIN_IN NAME NUMBER", (*scope).pinIn},
	{"PIN_OUT", "PIN_OUT NAME NUMBER", (*scope).pinOut},
	{"CONFIG", "CONFIG FILE", (*scope).config},
	{"ENV", "ENV GET NAME... or ENV SET NAME=VALUE;...", (*scope).env},
	{"SET_JOB_ATTR", "SET_JOB_ATTR NAME = EXPRESSION", (*scope).jobAttribute},
	{"REJECT", "REJECT", (*scope).reject},
	{"DOT", "DOT FILE [UPDATE|DONT-UPDATE] [OVERWRITE|DONT-OVERWRITE] [INCLUDE FILE]", (*scope).dot},
	{"NODE_STATUS_FILE", "NODE_STATUS_FILE FILE [SECONDS] [ALWAYS-UPDATE]", (*scope).statusFile},
	{"JOBSTATE_LOG", "JOBSTATE_LOG FILE", (*scope).jobStates},
}

// lookUp ignores letter case, and takes - and _ for the same.
func lookUp(word string) *keyword {
	for i := range keywords {
		if name := keywords[i].name; len(name) == len(word) &&
			(strings.EqualFold(name, word) || strings.ContainsAny(name, "-_") && strings.EqualFold(strings.ReplaceAll(name, "-", "_"), strings.ReplaceAll(word, "-", "_"))) {
			return &keywords[i]
		}
	}
	return nil
}

func unknownKeyword(c *command) (remedy string) {
	names := make([]string, len(keywords))
	for i, k := range keywords {
		names[i] = k.name
	}
	switch nearest, ok := source.Nearest(c.peek(), slices.Values(names)); {
	case strings.EqualFold(c.peek(), "DATA"):
		return "Stork has been retired; use a JOB with URLs in transfer_input_files"
	case strings.HasPrefix(strings.TrimSpace(c.rest[len(c.peek()):]), "=") || strings.Contains(c.peek(), "="):
		return "a line of a submit file belongs between { and }, or in a file for condor_submit"
	case ok:
		return "did you mean " + nearest + "?"
	}
	return ""
}
