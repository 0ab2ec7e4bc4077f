package batch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/slurm"
)

// A launch is how a job's program is started. Its paths are absolute.
type launch struct {
	dir                   string
	argv, env             []string
	stdin, stdout, stderr string
}

// The script claims the run, so that a second copy of it does nothing, and records how the program ended, since Slurm forgets.
// A shell gives a signal as 128 more than its number. It also complains of one, which is how the two are told apart,
// except for SIGINT and SIGPIPE.
const scriptText = `#!/bin/sh
ln -s "$SLURM_JOB_ID" %[1]s/claim || exit %[2]d
record() { { echo "1 $*"; times; } >%[1]s/end.new && mv -f %[1]s/end.new %[1]s/end; }
fail() { record failed "$1"; exit 1; }
interrupted=
trap interrupted=yes TERM
cd %[3]s || fail %[4]d
[ -r %[5]s ] || fail %[6]d
(: >%[7]s && : >%[8]s) || fail %[9]d
[ -f %[10]s ] && [ -x %[10]s ] || fail %[11]d
{
(%[12]s <%[5]s >>%[7]s 2>>%[8]s)
set -- $?
} 2>%[1]s/complaint
if [ "$interrupted" ]; then record interrupted "$1"
elif [ "$1" -gt 128 ] && [ "$1" -le 192 ] && [ -s %[1]s/complaint ]; then record signal $(($1 - 128))
else record exit "$1"
fi
exit "$1"
`

// unclaimed is the script's exit status when the run is not its to make.
const unclaimed = 75

func (l launch) script(place runDir) string {
	q := slurm.Quote
	return fmt.Sprintf(scriptText, q(string(place)), unclaimed, q(l.dir), job.HoldBadDirectory, q(l.stdin), job.HoldCannotOpenIn,
		q(l.stdout), q(l.stderr), job.HoldCannotOpenOut, q(l.argv[0]), job.HoldCannotExecute, l.command())
}

// command keeps variables off any command line, where others could read them, unless a shell cannot set them.
func (l launch) command() string {
	var exported, passed []string
	for _, entry := range l.env {
		if name, _, _ := strings.Cut(entry, "="); shellSets(name) {
			exported = append(exported, entry)
		} else {
			passed = append(passed, entry)
		}
	}
	argv, text := l.argv, ""
	if len(passed) > 0 {
		if strings.Contains(argv[0], "=") { // env would take it for one more variable
			argv = slices.Concat([]string{"/usr/bin/nice", "-n", "0"}, argv)
		}
		argv = slices.Concat([]string{"/usr/bin/env", "--"}, passed, argv)
	}
	if len(exported) > 0 {
		text = "export " + slurm.Command(exported...) + "; "
	}
	return text + "exec " + slurm.Command(argv...)
}

func shellSets(name string) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	const special = " _ EUID UID PPID SHELLOPTS OPTIND RANDOM SRANDOM SECONDS LINENO GROUPS FUNCNAME PIPESTATUS DIRSTACK HISTCMD SHLVL EPOCHSECONDS EPOCHREALTIME "
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789") == "" &&
		!strings.HasPrefix(name, "BASH") && !strings.Contains(special, " "+name+" ")
}
