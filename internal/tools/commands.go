// Package tools lists the commands that the one binary answers to. Each lives in a folder
// of its own, and does no more than read flags and print.
package tools

import (
	"github.com/kuntur-htc/kuntur/internal/tools/classadeval"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/configval"
	"github.com/kuntur-htc/kuntur/internal/tools/submit"
)

// A tool is a command of HTCondor's. "kuntur q" and a link named condor_q reach the same function.
type tool struct {
	link    string
	name    string
	summary string
	run     cli.Command
}

var condorTools = []tool{
	// Jobs.
	{"condor_submit", "submit", "Queue the jobs of a submit file", submit.Run},

	// The queue and the pool.

	// Configuration.
	{"condor_config_val", "config-val", "Print configuration values", configval.Run},

	// ClassAds.
	{"classad_eval", "eval", "Evaluate ClassAd expressions", classadeval.Run},

	// The installation.
	{"condor_version", "version", "Print the version", printVersion},
}
