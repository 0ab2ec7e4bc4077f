package containers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// confinePodman gives Podman stores and settings that end with the test, and returns the name of an image that it may pull.
func confinePodman(t *testing.T) (image string) {
	t.Helper()
	for _, dir := range []string{"/run", "/var/lib", "/dev/shm"} {
		check(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=1777"))
	}
	policy, err := os.ReadFile("/etc/containers/policy.json")
	check(t, err)
	check(t, unix.Mount("tmpfs", "/etc/containers", "tmpfs", 0, "mode=755"))
	for name, text := range map[string]string{
		"policy.json":     string(policy),
		"registries.conf": "[[registry]]\nlocation = \"127.0.0.1\"\ninsecure = true\n",
		"storage.conf":    "[storage]\ndriver = \"vfs\"\nrunroot = \"/run/containers\"\ngraphroot = \"/var/lib/containers\"\n",
		// Debian 12's crun refuses a machine that has both versions of cgroups.
		"containers.conf": "[containers]\ncgroups = \"no-conmon\"\n[engine]\nruntime = \"runc\"\ncgroup_manager = \"cgroupfs\"\nevents_logger = \"file\"\n",
	} {
		check(t, os.WriteFile("/etc/containers/"+name, []byte(text), 0o644))
	}
	return serveImage(t, makeImage(t), "") + "/andes"
}

// underOwnCgroup keeps an engine's cgroups below the test's.
const underOwnCgroup = "DOCKER_EXTRA_ARGUMENTS = --cgroup-parent=."

func TestPodmanRunsAsRootAndItsJobsDoNot(t *testing.T) {
	isolated(t, []string{"podman", "runc", "iptables"}, func(t *testing.T) {
		image := confinePodman(t)
		alice := shared(t, "STARTD_SELF_TESTS = Podman", underOwnCgroup, "DOCKER_VOLUMES = Homes", "DOCKER_MOUNT_VOLUMES = Homes",
			"DOCKER_VOLUME_DIR_Homes = "+filepath.Join(os.TempDir(), "home")+":/home:ro").with("universe = docker\ndocker_image = " + image + "\ndocker_network_type = none")
		root := user{Pool: alice.daemons, t: t}
		alice.offers("HasContainer", "HasDocker", "HasDockerURL")
		alice.behaves()
		root.sh("runc list -q | xargs -r -n 1 runc delete") // Podman forgets the empty cgroup of a container whose conmon was killed
		root.expect("podman ps -aq; podman images --format '{{.Repository}}'", image)

		root.sh("umask 077; echo secret >" + filepath.Join(alice.Dir, "../bob/diary") + "; podman tag " + image + " localhost/private")
		const look = "id -u; id -G; grep -E 'CapBnd|NoNewPrivs' /proc/self/status | tr -d '\\t0'; cat /home/bob/diary; echo $ENTERED."
		alice.complete(alice.script("rights", look, ""), alice.script("direct", "echo $ENTERED.", "docker_override_entrypoint = true"), alice.submit("usual", ""))
		alice.expect("cat rights.out direct.out usual.out", "4201\n4201 4300\nCapBnd:\nNoNewPrivs:1\ncat: can't open '/home/bob/diary': Permission denied\nyes.\n.\nentry usual")

		alice.held(alice.script("placed", "", "should_transfer_files = no"), `^14 .*Podman runs as root here, so it mounts no directory of a user's`)
		alice.held(alice.submit("option", "docker_image = --privileged"), `^35 .*"--privileged" cannot be the name of an image`)
		alice.held(alice.submit("alps", "docker_image = "+strings.Replace(image, "andes", "alps", 1)), `^35 .*/alps cannot be used: it could not be pulled: .*manifest unknown.* Check its name and tag`)

		serving := alice.with("container_image = docker://"+image).script("serve", "echo served | nc -l -p 8000", "container_service_names = web\nweb_container_port = 8000")
		alice.await("busybox nc 127.0.0.1 $(condor_q "+serving+" -af web_HostPort) </dev/null", "served")
		alice.complete(serving)
		alice.tidy()
	})
}

func TestARootEngineLendsAJobNoneOfItsRights(t *testing.T) {
	isolated(t, []string{"podman", "runc", "iptables"}, func(t *testing.T) {
		image, tree, volume := confinePodman(t), filepath.Join(os.TempDir(), "image"), filepath.Join(os.TempDir(), "volume")
		check(t, os.Mkdir(volume, 0o755))
		alice := shared(t, "STARTD_SELF_TESTS = Podman", underOwnCgroup+" --group-add=44", "DOCKER_VOLUMES = Data", "DOCKER_MOUNT_VOLUMES = Data", "DOCKER_VOLUME_DIR_Data = "+volume+":/data").
			with("universe = docker\ndocker_network_type = none\ndocker_image = " + image)
		alice.offers("HasContainer", "HasDocker", "HasDockerURL")

		alice.held(alice.submit("below", "container_target_dir = /data/new"), `^14 .*container_target_dir is "/data/new", which lies in /data`)
		alice.expect("ls "+volume, "")

		alice.held(alice.submit("wordy", "docker_image = "+serveImage(t, tree, strings.Repeat("x", 70<<10))+"/andes"), `^35 .*its description cannot be read`)

		alice.complete(alice.script("site", "id -G", ""))
		alice.expect("cat site.out", "4201 44 4300")

		// Engines look a group's number up among the image's names first.
		check(t, os.WriteFile(filepath.Join(tree, "etc/group"), []byte("4300:x:77:\n"), 0o644))
		alice.held(alice.script("groups", "id -G", "docker_image = "+serveImage(t, tree, "")+"/andes"), `^35 .*group 77, which the job's account is not in`)
		alice.expect("cat groups.out 2>/dev/null; true", "")

		root := user{Pool: alice.daemons, t: t}
		root.sh("chmod 1777 $(condor_config_val EXECUTE) && condor_reconfig")
		alice.await("condor_status -af HasDocker PodmanOfflineReason | grep -c '^undefined .*chmod go-w'", "1")
	})
}

func TestPodmanRunsRootlessInAPersonalPool(t *testing.T) {
	notRacing(t)
	isolated(t, []string{"podman", "runc"}, func(t *testing.T) {
		image := confinePodman(t)
		alice := personal(t, "STARTD_SELF_TESTS=Podman", "DOCKER_EXTRA_ARGUMENTS=--network=host").with("docker_image = " + image)
		alice.runsInTheImage()
		alice.isSteered()
		alice.isLimited()
		alice.expect("podman ps -aq 2>/dev/null", "")
	})
}

// Docker's own client talks to Podman's service for it, which spares CI a second engine.
func TestTheDockerClientIsUnderstood(t *testing.T) {
	notRacing(t)
	isolated(t, []string{"docker", "podman", "runc", "iptables"}, func(t *testing.T) {
		image, socket := confinePodman(t), "unix://"+filepath.Join(os.TempDir(), "engine")
		docker := filepath.Join(os.TempDir(), "docker")
		check(t, os.WriteFile(docker, []byte("#!/bin/sh\nexec docker --host "+socket+" \"$@\"\n"), 0o755))
		alice := shared(t, "STARTD_SELF_TESTS = Docker", "DOCKER = "+docker, underOwnCgroup).with("universe = docker\ndocker_network_type = host\ndocker_image = " + image)
		alice.await("condor_status -af DockerOfflineReason | grep -c 'Cannot connect'", "1")
		service := alice.daemons.Shell("exec podman system service --time=0 " + socket)
		check(t, service.Start())
		t.Cleanup(func() { _ = service.Wait() }) // the test's end kills it
		alice.offers("HasContainer", "HasDocker", "HasDockerURL")
		alice.runsInTheImage()
		alice.isSteered()
		alice.diesWithTheStartd()
		testpool.Await(t, "the engine to have no container", func() bool { return user{Pool: alice.daemons, t: t}.sh(docker+" ps -aq") == "" })
	})
}

func TestASharedPoolLeavesAnEngineAloneUntilItIsAskedFor(t *testing.T) {
	notRacing(t)
	isolated(t, nil, func(t *testing.T) {
		programs, calls := filepath.Join(os.TempDir(), "programs"), filepath.Join(os.TempDir(), "calls")
		check(t, os.Mkdir(programs, 0o755))
		for _, name := range []string{"podman", "docker"} {
			check(t, os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\necho "+name+" >>"+calls+"\necho out of order >&2; exit 1\n"), 0o755))
		}
		check(t, os.Setenv("PATH", programs+":"+os.Getenv("PATH"))) //nolint:usetesting // the test is parallel, but has its own process
		alice := shared(t, "STARTD_SELF_TESTS = all", "SINGULARITY = /absent", "BUBBLEWRAP = /absent", "JAVA = /absent")
		root := user{Pool: alice.daemons, t: t}
		const reasons = "condor_status -af SelfTestsPending PodmanOfflineReason DockerOfflineReason | grep -oE 'undefined|not offered|out of order' | xargs"
		alice.await("condor_status -af JavaOfflineReason | grep -c absent", "1")
		alice.expect(reasons, "undefined not offered not offered")
		alice.Write("a.sub", "universe = docker\ndocker_image = debian\nqueue\n")
		alice.expect("condor_submit a.sub >/dev/null 2>&1; kuntur why 1 | grep -c 'hostile image.*STARTD_SELF_TESTS = all, Podman'", "1")
		root.expect("kuntur doctor | grep -oE 'Docker is not offered|self-test of Docker'; cat "+calls+" 2>/dev/null; true", "Docker is not offered")

		reconfigure := func(setting string) { root.sh("echo '" + setting + "' >>$CONDOR_CONFIG && condor_reconfig") }
		reconfigure("STARTD_SELF_TESTS = all, Podman")
		alice.await(reasons, "undefined out of order not offered")
		root.expect("sort -u "+calls, "podman")
		reconfigure("STARTD_SELF_TESTS = all\nDOCKER = " + programs + "/docker")
		alice.await(reasons, "undefined not offered out of order")
	})
}
