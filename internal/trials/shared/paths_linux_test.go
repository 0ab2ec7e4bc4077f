package shared

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const (
	// secret is a program too, which prints a word that is in its text.
	secret, secretWord = "#!/bin/sh\necho TOP-SECRET\n", "TOP-SECRET"
	// planting is a script whose output is nowhere in its text.
	planting, planted = "printf %s-%s was planted", "was-planted"
)

// A use is a way in which a description names a path. Its lines have the path as $(path).
type use struct {
	command   string // as people write it
	attribute string // the same, past the checks of condor_submit
	script    string
	transfer  bool // it means nothing without
}

func reading() []use {
	return []use{
		{"executable = $(path)\ntransfer_executable = true", "+Cmd = \"$(path)\"\n+TransferExecutable = true", "", false},
		{"input = $(path)", "+In = \"$(path)\"\n+TransferIn = true", "cat", false},
		{"transfer_input_files = $(path)", `+TransferInput = "$(path)"`, "cat * >&2", true},
		{"transfer_output_files = $(path)", `+TransferOutput = "$(path)"`, "", true},
		{"environment = P=$(path)", `+Environment = "P=$(path)"`, "ln -s $P link.$$", true},
		{"initialdir = $Fp(path)\ninput = $Fnx(path)", "+Iwd = \"$Fp(path)\"\n+In = \"$Fnx(path)\"\n+TransferIn = true", "cat", false},
	}
}

func writing() []use {
	return []use{
		{"output = $(path)", `+Out = "$(path)"`, planting, false},
		{"error = $(path)", `+Err = "$(path)"`, planting + " >&2", false},
		{"log = $(path)", `+UserLog = "$(path)"`, "", false},
		{`transfer_output_remaps = "made = $(path)"`, `+TransferOutputRemaps = "made = $(path)"`, planting + " >made", true},
		{"initialdir = $Fp(path)\noutput = $Fnx(path)", "+Iwd = \"$Fp(path)\"\n+Out = \"$Fnx(path)\"", planting, false},
	}
}

// try runs a job for each path, with file transfer and without, and waits for them to end one way or another.
func (u use) try(t *testing.T, user *testpool.Pool, machine string, paths ...string) {
	t.Helper()
	start := shellJob(machine, u.script+" ") + fmt.Sprintf("output = %s/out.$(Cluster).$(Process)\nerror = %[1]s/err.$(Cluster).$(Process)\n", user.Dir)
	queue := func(paths ...string) (lines string) {
		for _, mode := range map[bool][]string{true: {"yes"}, false: {"yes", "no"}}[u.transfer] {
			lines += fmt.Sprintf("\nshould_transfer_files = %s\nqueue path in %s", mode, strings.Join(paths, " "))
		}
		return lines + "\n"
	}
	settle(t, user, submit(t, user, start+u.attribute+queue(paths...)))
	user.Write("job.sub", start+u.command+queue(paths[0]))
	if output, err := user.Shell("condor_submit -terse job.sub").Output(); err == nil {
		cluster, _, _ := strings.Cut(string(output), ".")
		settle(t, user, cluster)
	}
}

// holders returns the files under a directory that have a word in them.
func holders(dir, word string) (paths []string) {
	for path, description := range survey(dir) {
		if strings.Contains(description, word) {
			paths = append(paths, path)
		}
	}
	return paths
}

// If a use reached nothing at all, the test below could not fail.
func TestEveryUseOfAPathReachesTheOwnersFiles(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		alice, own := root.As("alice"), root.Dir+"/own/file"
		sh(t, alice, "mkdir -m 700 "+filepath.Dir(own))
		for _, u := range reading() {
			sh(t, alice, "rm -f * && printf '"+secret+"' >"+own+" && chmod 700 "+own)
			if u.try(t, alice, head, own); holders(alice.Dir, secretWord) == nil {
				t.Errorf("%s read nothing", u.command)
			}
		}
		for _, u := range writing() {
			sh(t, alice, ": >"+own)
			u.try(t, alice, head, own)
			equal(t, u.command+" wrote", sh(t, alice, "grep -Eqm1 '"+planted+"|Job submitted' "+own+" && echo yes || echo no"), "yes")
		}
	})
}

// occupy has a user's job wait on a machine with a secret in its scratch directory, which it returns with the job's pid.
// The secret is large enough to be cached.
func occupy(t *testing.T, user *testpool.Pool, machine string) (pid, scratch string) {
	t.Helper()
	user.Write("big", secret+strings.Repeat("#", 64<<10))
	sh(t, user, "chmod 700 big")
	submit(t, user, shellJob(machine, "chmod 777 big; exec sleep 600 3<>big")+"should_transfer_files = yes\ntransfer_input_files = big\nqueue\n")
	testpool.Await(t, "the job to start", func() bool {
		output, _ := user.Shell("pgrep -xf 'sleep 600'").Output() // it fails until then
		pid = strings.TrimSpace(string(output))
		return pid != ""
	})
	scratch, err := os.Readlink("/proc/" + pid + "/cwd")
	check(t, err)
	return pid, scratch
}

// daemonsFiles returns the paths under /proc of the files that the daemons have open.
func daemonsFiles(t *testing.T, root *testpool.Pool) (paths []string) {
	t.Helper()
	for pid := range strings.FieldsSeq(sh(t, root, "pgrep -x 'condor_schedd|condor_startd'")) {
		paths = append(paths, "/proc/"+pid+"/fd/2")
	}
	return append(paths, sh(t, root, "find /proc/$(pgrep -x condor_schedd)/fd -lname '*/queue.db' | head -n 1"))
}

// onEachMachine runs a test for each way in which a machine runs jobs.
func onEachMachine(t *testing.T, body func(t *testing.T, root, worker *testpool.Pool, machine string)) {
	t.Parallel()
	for _, machine := range []string{head, "native", "foreign"} {
		t.Run(machine, func(t *testing.T) {
			isolated(t, func(t *testing.T) {
				testpool.Need(t, "pgrep")
				root := testpool.NewShared(t)
				body(t, root, machineOf(t, root, machine), machine)
			})
		})
	}
}

func TestNoPathReachesAnothersFiles(t *testing.T) {
	onEachMachine(t, func(t *testing.T, root, _ *testpool.Pool, machine string) {
		alice, bob := root.As("alice"), root.As("bob")
		pid, scratch := occupy(t, bob, machine)
		bob.Write("secret", secret)
		root.Write("wheel", secret)
		sh(t, root, "chmod 770 wheel && chmod 700 "+bob.Dir+"/secret")
		links := root.Dir + "/links"
		sh(t, alice, fmt.Sprintf("mkdir %s && cd %[1]s && ln -s %s/secret file && ln -s %[2]s dir && ln -s %[2]s/new dangling", links, bob.Dir))
		paths := append(daemonsFiles(t, root),
			bob.Dir+"/new", bob.Dir+"/deep/new", root.Dir+"/wheel", root.Dir+"/spool/pool.json", root.Dir+"/log/SchedLog", scratch+"/big",
			links+"/file", links+"/dir/secret", links+"/dangling",
			"/proc/"+pid+"/cwd/big", "/proc/"+pid+"/fd/3", "/proc/self/root"+bob.Dir+"/secret", "/dev/stdin", "/dev/stdout", "/dev/stderr")
		for fd := 3; fd < 9; fd++ {
			paths = append(paths, fmt.Sprint("/proc/self/fd/", fd))
		}
		others := func() map[string]string {
			files := survey(bob.Dir)
			maps.Copy(files, survey(scratch))
			maps.Copy(files, survey(root.Dir+"/wheel"))
			maps.Copy(files, survey(root.Dir+"/spool/pool.json"))
			return files
		}
		before := others()
		for _, u := range append(reading(), writing()...) {
			u.try(t, alice, machine, append([]string{bob.Dir + "/secret"}, paths...)...)
		}
		differences(t, others(), before)
		for _, word := range []string{secretWord, base64.StdEncoding.EncodeToString(authorityOf(t, root).Key), "msg=serving", "SQLite format"} {
			if leaks := holders(alice.Dir, word); leaks != nil {
				t.Errorf("alice has read %q into %v", word, leaks)
			}
		}
		equal(t, "daemons' logs that she wrote to", sh(t, root, "grep -lE '"+planted+"|Job submitted' ../*/log/* ../*/joined/log/* || true"), "")
		equal(t, "bob's job", sh(t, bob, "condor_q -af JobStatus NumJobStarts"), "2 1")
		equal(t, "a job afterwards", said(t, alice, machine, "echo fine"), "fine")
	})
}

func TestAJobSeesNothingOfOthersOrOfTheDaemons(t *testing.T) {
	onEachMachine(t, func(t *testing.T, root, worker *testpool.Pool, machine string) {
		alice := root.As("alice")
		pid, scratch := occupy(t, root.As("bob"), machine)
		if cache := worker.Config().Get("SPOOL") + "/cache"; machine != head && holders(cache, secretWord) == nil {
			t.Errorf("bob's input is not in %s", cache)
		}
		// Each closed directory's files are tried by name, in case it can be entered though not listed.
		var closed []string
		for _, dir := range []string{scratch, root.Config().Get("SPOOL"), worker.Config().Get("SPOOL")} {
			for path := range survey(dir) {
				if filepath.Base(path) != ".schedd_address" { // which is for every user's tools
					closed = append(closed, path)
				}
			}
		}
		closed = append(closed, "/proc/"+pid+"/environ", "/proc/"+pid+"/fd/3", worker.Config().Get("LOG")+"/StartLog")
		open := said(t, alice, machine, "for f in "+strings.Join(closed, " ")+" /etc/passwd; do test -r $f -o -w $f && echo $f; done; true")
		equal(t, "what the job can open", open, "/etc/passwd")
		equal(t, "its descriptors", said(t, alice, machine, "ls /proc/$$/fd; true"), "0\n1\n2")
		equal(t, "signalling bob's job", said(t, alice, machine, "kill -0 "+pid+" 2>/dev/null || echo refused"), "refused")
	})
}
