// Package tools picks the command that the one binary is to be (main.go), among HTCondor's (commands.go) and its own.
// Each command, or family of them, has a folder. The folders cli, query, report and progress are what they share.
package tools

import (
	"github.com/kuntur-htc/kuntur/internal/tools/act"
	"github.com/kuntur-htc/kuntur/internal/tools/admin"
	"github.com/kuntur-htc/kuntur/internal/tools/attach"
	"github.com/kuntur-htc/kuntur/internal/tools/chirp"
	"github.com/kuntur-htc/kuntur/internal/tools/classadeval"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/configval"
	"github.com/kuntur-htc/kuntur/internal/tools/daemons"
	"github.com/kuntur-htc/kuntur/internal/tools/dagtools"
	"github.com/kuntur-htc/kuntur/internal/tools/drain"
	"github.com/kuntur-htc/kuntur/internal/tools/gpudiscovery"
	"github.com/kuntur-htc/kuntur/internal/tools/history"
	"github.com/kuntur-htc/kuntur/internal/tools/q"
	"github.com/kuntur-htc/kuntur/internal/tools/qedit"
	"github.com/kuntur-htc/kuntur/internal/tools/routes"
	"github.com/kuntur-htc/kuntur/internal/tools/security"
	"github.com/kuntur-htc/kuntur/internal/tools/shellrun"
	"github.com/kuntur-htc/kuntur/internal/tools/status"
	"github.com/kuntur-htc/kuntur/internal/tools/submit"
	"github.com/kuntur-htc/kuntur/internal/tools/transferdata"
	"github.com/kuntur-htc/kuntur/internal/tools/userlog"
	"github.com/kuntur-htc/kuntur/internal/tools/userprio"
	"github.com/kuntur-htc/kuntur/internal/tools/wait"
	"github.com/kuntur-htc/kuntur/internal/tools/watch"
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
	{"condor_run", "shell-run", "Run a shell command as a job, and pass on its output", shellrun.Run},
	{"condor_wait", "wait", "Wait for the jobs in an event log to end", wait.Run},
	{"condor_watch_q", "watch-q", "Show the progress of jobs, live", watch.Run},
	{"condor_rm", "rm", "Remove jobs", act.Remove},
	{"condor_hold", "hold", "Put jobs on hold", act.Hold},
	{"condor_release", "release", "Release held jobs", act.Release},
	{"condor_suspend", "suspend", "Freeze running jobs", act.Suspend},
	{"condor_continue", "continue", "Let suspended jobs go on", act.Continue},
	{"condor_vacate_job", "vacate-job", "Stop running jobs, to run again", act.Vacate},
	{"condor_prio", "prio", "Change the priority of jobs", act.Prio},
	{"condor_qedit", "qedit", "Set attributes of queued jobs", qedit.Run},
	{"condor_transfer_data", "transfer-data", "Fetch the outputs of spooled jobs", transferdata.Run},

	// Running jobs.
	{"condor_tail", "tail", "Print the end of a running job's output", attach.Tail},
	{"condor_ssh_to_job", "ssh-to-job", "Run a shell or a command inside a running job", attach.SSH},
	{"condor_chirp", "chirp", "From inside a job, reach its ad, log and directory", chirp.Run},

	// Workflows.
	{"condor_submit_dag", "submit-dag", "Check a DAG, and queue it", dagtools.SubmitDAG},
	{"condor_dag_checker", "dag-checker", "Say what is wrong with a DAG, and run nothing", dagtools.Checker},
	{"condor_dagman", "dagman", "Run a DAG, as the job that submit-dag queues", dagtools.DAGMan},

	// The queue and the pool.
	{"condor_q", "q", "List the jobs in the queue", q.Run},
	{"condor_history", "history", "List the jobs that have left the queue", history.Run},
	{"condor_userlog", "userlog", "Account for the time of the jobs in an event log", userlog.Run},
	{"condor_status", "status", "List the slots of the pool", status.Run},
	{"condor_gpu_discovery", "gpu-discovery", "Print this machine's GPUs as an ad", gpudiscovery.Run},
	{"condor_userprio", "userprio", "List or change the priorities and usage of the pool's users", userprio.Run},
	{"condor_router_q", "router-q", "List the routed copies of jobs", routes.Q},
	{"condor_job_router_info", "job-router-info", "Show the job router's routes, or try them on jobs", routes.Info},

	// Configuration.
	{"condor_config_val", "config-val", "Print configuration values", configval.Run},

	// ClassAds.
	{"classad_eval", "eval", "Evaluate ClassAd expressions", classadeval.Run},

	// Who may do what.
	{"condor_token_create", "token-create", "Make a token for tools on other machines", security.TokenCreate},
	{"condor_ping", "ping", "Show who a daemon takes you for, and what you may do", security.Ping},

	// Running a pool.
	{"condor_reconfig", "reconfig", "Have the daemons read their configuration again", admin.Reconfig},
	{"condor_on", "on", "Start daemons that are turned off", admin.On},
	{"condor_off", "off", "Stop daemons until they are turned on", admin.Off},
	{"condor_restart", "restart", "Stop daemons and start them again", admin.Restart},
	{"condor_drain", "drain", "Let a machine's jobs end, and have it take no more", drain.Drain},
	{"condor_vacate", "vacate", "Evict the jobs of machines or slots", drain.Vacate},
	{"condor_reschedule", "reschedule", "Ask for another round of matching", admin.Reschedule},
	{"condor_advertise", "advertise", "Publish an ad of your own, or withdraw it", admin.Advertise},
	{"condor_power", "power", "Wake a sleeping machine", admin.Power},
	{"condor_fetchlog", "fetchlog", "Print a log of another machine", admin.FetchLog},
	{"condor_who", "who", "List the jobs that run on this machine", admin.Who},

	// The installation.
	{"condor_master", "master", "Start this machine's daemons", daemons.Master},
	{"condor_version", "version", "Print the version", printVersion},
}
