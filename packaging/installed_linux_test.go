package main

import (
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/testpool/transcript"
	"github.com/kuntur-htc/kuntur/internal/version"
)

const usualPath = "PATH=/usr/sbin:/usr/bin:/sbin:/bin"

// A login is a user's shell in their home, with nothing of the checkout or of the test's environment.
type login struct {
	t    *testing.T
	user testpool.User
	env  []string
}

func as(t *testing.T, name string, env ...string) login {
	users := testpool.Users()
	return login{t, users[slices.IndexFunc(users, func(u testpool.User) bool { return u.Name == name })], env}
}

func (l login) shell(script string) *exec.Cmd {
	command := exec.CommandContext(l.t.Context(), "sh", "-ec", script)
	command.Dir = filepath.Join(os.TempDir(), "home", l.user.Name)
	command.Env = append([]string{usualPath, "HOME=" + command.Dir, "TMPDIR=" + os.TempDir(), "_CONDOR_STARTD_SELF_TESTS=none"}, l.env...)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(l.user.UID), Gid: uint32(l.user.GID)}}
	return command
}

// run runs a script, which must succeed and print each of the texts.
func (l login) run(script string, texts ...string) string {
	l.t.Helper()
	said, err := l.shell(script).CombinedOutput()
	if err != nil || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(said), text) }) {
		l.t.Fatalf("%s$ %s\n%s(error: %v), want %q", l.user.Name, script, said, err, texts)
	}
	return string(said)
}

// followReadme runs the README's transcripts with a copy of the examples.
func (l login) followReadme(examples string) {
	l.t.Helper()
	l.run("cp -r " + examples + " examples")
	transcript.Replay(l.t, slices.Concat(transcript.Read(l.t, "../README.md")...), l.shell)
	l.run("kuntur down")
}

func isolated(t *testing.T, body func(*testing.T), programs ...string) {
	if testpool.Racing() {
		t.Skip("what is installed has no race detector")
	}
	t.Parallel()
	testpool.Need(t, programs...)
	testpool.Isolated(t, body)
}

// coverSystem makes the system's directories this test's own, with no package installed and no systemd to talk to.
func coverSystem(t *testing.T) {
	as(t, "root").run(`
		mkdir layers; mount -t tmpfs tmpfs layers; cp /etc/passwd /etc/group layers
		for dir in usr etc; do
			mkdir layers/$dir layers/$dir.work
			mount -t overlay overlay -o lowerdir=/$dir,upperdir=$PWD/layers/$dir,workdir=$PWD/layers/$dir.work /$dir
		done
		cp layers/passwd layers/group /etc; rm -rf /etc/condor /etc/kuntur /etc/dpkg/dpkg.cfg.d
		for dir in /var/lib /var/log /run; do mount -t tmpfs -o mode=755 tmpfs $dir; done
		mkdir /var/lib/dpkg`)
}

func TestInstalledFromTheDeb(t *testing.T) {
	isolated(t, func(t *testing.T) {
		compression = gzip.NoCompression // this process has no other test
		r := release{checkout: "..", out: t.TempDir(), targets: []string{"linux/" + runtime.GOARCH}, maintainer: nobodyInParticular, progress: io.Discard}
		if err := r.make(); err != nil {
			t.Fatal(err)
		}
		coverSystem(t)
		root, alice, bob := as(t, "root"), as(t, "alice"), as(t, "bob")
		install := "dpkg -i " + r.out + "/*.deb"
		root.run("cd "+r.out+"; sha256sum -c SHA256SUMS; tar tzf *.tar.gz", ".deb: OK", "/NOTICES\n", "/kuntur\n")
		root.run(install + "; test ! -e /etc/condor; test -z \"$(dpkg --verify kuntur)\"")
		root.run("dpkg-query -W kuntur; condor_version", "kuntur\t"+version.Kuntur+"\n", "Kuntur-"+version.Kuntur+" ")
		root.run("cat /usr/share/doc/kuntur/copyright /usr/share/bash-completion/completions/kuntur", "modernc.org/sqlite: LICENSE", "complete ")
		if said := root.run("systemd-analyze verify --man=no --recursive-errors=no kuntur.service kuntur-worker.service"); strings.Contains(said, "kuntur") {
			t.Errorf("systemd finds fault with the units:\n%s", said)
		}
		alice.followReadme("/usr/share/doc/kuntur/examples")

		units := newSystemd(t)
		page := transcript.Read(t, "../docs/running-a-pool.md")
		for _, step := range slices.Concat(page[1:]...) {
			user := map[bool]login{true: root, false: bob}[strings.HasSuffix(step.Prompt, "#")]
			switch verb, unit, _ := strings.Cut(strings.TrimPrefix(step.Command, "systemctl "), " "); {
			case verb == "enable":
				unit = strings.TrimPrefix(unit, "--now ")
				root.run("systemctl enable " + unit)
				units.start(unit)
			case verb == "reload":
				units.run(unit, "ExecReload")
			case strings.HasPrefix(step.Command, "kuntur invite"):
				root.env = append(root.env, "TOKEN="+strings.TrimSpace(root.run(step.Command+" --address 127.0.0.1 2>/dev/null")))
			default:
				step.Command = strings.Replace(step.Command, "kuntur1-T3hq...", "$TOKEN", 1)
				transcript.Replay(t, []transcript.Step{step}, user.shell)
			}
		}
		root.run("test ! -e /etc/kuntur/token")
		units.stop("kuntur-worker")
		units.start("kuntur-worker") // with no token now
		units.run("kuntur-worker", "ExecReload")
		units.stop("kuntur-worker")

		bob.run("condor_submit executable=/bin/true hold=true batch_name=kept -queue 1 </dev/null")
		root.run(install + "; condor_restart")
		bob.run("condor_q -af JobBatchName", "kept")
		units.stop("kuntur")
		root.run("dpkg -r kuntur; test ! -e /usr/bin/condor_q")
		root.run(install)
		units.start("kuntur")
		bob.run("condor_q -af JobBatchName", "kept")
		units.stop("kuntur")
		root.run("dpkg -P kuntur")
		if left := root.run("find /etc /var/lib -maxdepth 4 -name 'kuntur*' -o -name 'condor*'"); left != "" {
			t.Errorf("the purge left:\n%s", left)
		}
	}, "dpkg", "systemd-analyze", "systemctl", "mount")
}

func TestInstalledByGoFromAClone(t *testing.T) {
	if _, err := os.Stat("../.git"); err != nil {
		t.Skip("this is not a git checkout")
	}
	isolated(t, func(t *testing.T) {
		clone, bin := filepath.Join(os.TempDir(), "clone"), filepath.Join(os.TempDir(), "bin")
		install := exec.Command("sh", "-ec", `git clone -q --depth 1 "file://$(cd ..; pwd)" "$0"; cd "$0"; go install ./cmd/kuntur; mv examples ..; rm -rf "$0"`, clone)
		install.Env = append(os.Environ(), "GOBIN="+bin)
		if _, err := output(install); err != nil {
			t.Fatal(err)
		}
		as(t, "alice", usualPath+":"+bin, "CONDOR_CONFIG=ONLY_ENV").followReadme(filepath.Join(os.TempDir(), "examples"))
	}, "git")
}
