package containers

import (
	"strconv"
	"strings"

	"github.com/creack/pty"
)

// What follows is true under every runtime.

// behaves checks all of it, and leaves the pool with a new startd.
func (u user) behaves() {
	u.runsInTheImage()
	u.endsAsTheJobDoes()
	u.isSteered()
	u.isLimited()
	u.diesWithTheStartd()
}

func (u user) runsInTheImage() {
	u.Write("input", "quinoa\n")
	cluster := u.script("look", `
		cat /etc/image input -
		printf '[%s]' "$@" "$FROM_IMAGE" "$LD_PRELOAD" "$APPTAINER_BIND" "$DOCKER_HOST" "$RENAMED" "$ODD"; echo
		ls /etc/debian_version /host 2>/dev/null
		grep -c ^ClusterId $_CONDOR_JOB_AD
		echo $PWD >made && touch /tmp/a $HOME/b $TMPDIR/c && $KUNTUR_CHIRP set_job_attr_delayed ChirpFrom 7`, `
		should_transfer_files = yes
		transfer_input_files = input
		input = input
		container_target_dir = /srv/job
		arguments = "--help '$(DOLLAR)(id) x'"
		environment = "LD_PRELOAD='' APPTAINER_BIND=/:/host DOCKER_HOST=none APPTAINERENV_RENAMED=1 ODD='a,""b $(DOLLAR)(id)'"`)
	u.complete(cluster)
	u.expect("cat look.out made", "andes\nquinoa\nquinoa\n"+`[--help][$(id) x][yes][][/:/host][none][1][a,"b $(id)]`+"\n1\n/srv/job")
	u.expect("stat -c %U made; condor_history "+cluster+" -af ChirpFrom ExitCode OutputLeftBehind", "alice\n7 0 undefined")

	entry := u.submit("entry", "arguments = point")
	absent := u.submit("absent", "executable = /bin/absent\ntransfer_executable = false\ndocker_override_entrypoint = true")
	u.complete(entry)
	u.expect("cat entry.out", "entry point")
	u.held(absent, `^6 .*cannot execute /bin/absent in the container: no such file or directory \(the image does not have it`)
}

func (u user) endsAsTheJobDoes() {
	cluster := u.script("end", `case $1 in [A-Z]*) ulimit -c 0; kill -$1 $$;; esac; sleep 600 & exit $1`, "arguments = $(how)\nqueue how in 125 127 255 SEGV")
	u.complete(cluster)
	u.expect("condor_history "+cluster+" -af ProcId ExitCode ExitSignal NumJobStarts | sort", "0 125 undefined 1\n1 127 undefined 1\n2 255 undefined 1\n3 undefined 11 1")
}

func (u user) isSteered() {
	cluster := u.script("steer", `trap 'echo asked; exit 0' USR1; echo $$ >pid; echo ready; while :; do sleep 600 & wait; done`,
		"kill_sig = SIGUSR1\nstream_output = true\nstream_error = true\nenvironment = CROP=maize")
	u.await("cat steer.out", "ready")
	visit := "condor_ssh_to_job " + cluster + ".0 "
	u.expect(visit+`'cat /etc/image; echo $CROP; grep -cx $_CONDOR_JOB_PIDS pid; cat; exit 3' <input; echo $?`, "andes\nmaize\n1\nquinoa\n3")
	shell := u.Command("condor_ssh_to_job", "-t", cluster+".0", "test -t 0 && echo terminal >/dev/tty")
	keyboard, terminal, err := pty.Open()
	check(u.t, err)
	defer keyboard.Close()
	defer terminal.Close()
	shell.Stdin = terminal
	if said, err := shell.CombinedOutput(); err != nil || string(said) != "terminal\r\n" {
		u.t.Errorf("a shell that should have a terminal said %q: %v", said, err)
	}

	const state = "ps -C sleep -o state="
	u.await(state, "S")
	u.sh("condor_suspend " + cluster)
	u.await(state, "T")
	u.sh("condor_continue " + cluster)
	u.await(state, "S")
	u.sh("condor_hold " + cluster)
	u.await("cat steer.out", "ready\nasked")
	u.sh("condor_rm " + cluster)
	u.tidy()
}

func (u user) isLimited() {
	const hog = `x=$(head -c $1 /dev/zero | tr '\0' x)`
	modest := u.script("modest", hog, "arguments = 30000000\nrequest_memory = 256")
	greedy := u.script("greedy", hog+`; y=$x$x; sleep 600`, "arguments = 70000000\nrequest_memory = 128")
	u.held(greedy, `^34 .*memory.* request_memory is 128 MB`)
	u.complete(modest)
	if kb, _ := strconv.Atoi(u.sh("condor_history " + modest + " -af ResidentSetSize")); kb < 29_000 || kb > 256<<10 {
		u.t.Errorf("a job that held 30 MB is said to have used %d KiB", kb)
	}
}

func (u user) diesWithTheStartd() {
	cluster := u.script("crash", "sleep 600", "periodic_hold = JobStatus == 1 && NumJobStarts > 0")
	u.await("pgrep -c -x sleep", "1")
	u.await("condor_q "+cluster+" -af NumJobStarts", "1")
	u.daemons.Kill("condor_startd")
	u.await("condor_q "+cluster+" -af JobStatus", "5")
	u.await("condor_status -af HasContainer SelfTestsPending", "true undefined")
	u.tidy()
}

// offers waits until the machine has just these of the attributes that jobs ask for.
func (u user) offers(attributes ...string) {
	u.t.Helper()
	u.await("condor_status -l | grep -oE '^(Has(Container|Docker|DockerURL|SIF|SandboxImage|Singularity)|SelfTestsPending) ' | sort -u | tr -d '\\n'", strings.Join(append(attributes, ""), " "))
}
