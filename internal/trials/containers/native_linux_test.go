package containers

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestBubblewrapRunsADirectoryInAPersonalPool(t *testing.T) {
	notRacing(t)
	isolated(t, []string{"bwrap"}, func(t *testing.T) {
		image := makeImage(t)
		alice := personal(t, "STARTD_SELF_TESTS=Bubblewrap").with("container_image = " + image)
		alice.Write("cold.sub", alice.image+"executable = /bin/sh\ntransfer_executable = false\narguments = \"-c 'id -un >cold'\"\nqueue\n")
		if said := alice.sh("kuntur run cold.sub"); strings.Contains(said, "no machine") {
			t.Errorf("a pool that was still testing its runtime said: %s", said)
		}
		alice.expect("cat cold", "alice")
		alice.offers("HasContainer", "HasSandboxImage")
		alice.behaves()

		alice.complete(alice.script("twice", "cat /etc/image; [ -e saved ] || { touch saved; exit 85; }", "checkpoint_exit_code = 85\nshould_transfer_files = yes"))
		alice.expect("cat twice.out", "andes\nandes")
		alice.Write("shell.sub", alice.image+"queue\n")
		alice.expect("echo cat /etc/image | condor_submit -interactive shell.sub 2>&1 | tail -n 1", "andes")
		alice.held(alice.with("container_image = nowhere").submit("lost", "transfer_container = false"),
			`^35 .*the container image nowhere cannot be used: /.*/nowhere: no such file or directory\. Check container_image`)
		alice.held(alice.with("container_image = oras://registry.invalid/a").submit("far", ""), `^35 .*add TARGET.HasSingularity`)
		alice.held(alice.with("container_image = oras://registry.invalid/a").submit("either", "requirements = HasSingularity || Cpus > 0"), `^35 .*add TARGET.HasSingularity`)
	})
}

func TestAnImageTravelsToASlotsAccountAndNeverComesBack(t *testing.T) {
	notRacing(t)
	isolated(t, []string{"bwrap", "apptainer"}, func(t *testing.T) {
		image := makeImage(t)
		alice := shared(t, "DAEMON_LIST = MASTER, COLLECTOR, SCHEDD")
		alice.sh("apptainer -q build image.sif " + image + " && chmod 600 image.sif && mkdir runs")
		root := user{Pool: alice.daemons, t: t}
		far := root.With("_CONDOR_STARTD_SELF_TESTS=Bubblewrap,Apptainer").Join(root.sh("kuntur invite"), "far")
		alice.sh("cp -a " + image + " tree && chmod -R a-w tree")
		alice.offers("HasContainer", "HasDockerURL", "HasSIF", "HasSandboxImage", "HasSingularity")
		web := httptest.NewServer(http.FileServer(http.Dir(alice.Dir)))
		defer web.Close()
		for _, name := range []string{"../tree/", "../image.sif", web.URL + "/image.sif"} {
			alice.complete(alice.with("container_image = "+name).script("far", "cat /etc/image; touch made", "initialdir = runs"))
			alice.expect("cd runs && cat far.out && ls && rm *", "andes\nfar.log\nfar.out\nmade")
		}
		alice.Write("spooled.sub", "container_image = "+alice.Dir+"/tree/\nexecutable = cat\ntransfer_executable = false\narguments = /etc/image\noutput = spooled\nqueue\n")
		alice.sh("condor_submit -spool spooled.sub")
		alice.await("condor_q -af JobStatus", "4")
		alice.expect("condor_transfer_data -all >/dev/null && cat spooled", "andes")
		user{Pool: far, t: t}.tidy()
	})
}

func TestApptainerRunsASIFFileInAPersonalPool(t *testing.T) {
	notRacing(t)
	isolated(t, []string{"apptainer"}, func(t *testing.T) {
		image := makeImage(t)
		alice := personal(t, "STARTD_SELF_TESTS=Apptainer", "SINGULARITY_EXTRA_ARGUMENTS=--no-https").with("container_image = image.sif")
		alice.sh("apptainer -q build image.sif " + image + " && echo rubbish >bad.sif")
		alice.behaves()

		alice.held(alice.with("container_image = bad.sif").submit("bad", ""), `^35 .*the container image bad.sif cannot be used: Apptainer failed: .*format not recognized`)
		registry := serveImage(t, image, "")
		alice.complete(alice.with("container_image = docker://"+registry+"/andes").script("pulled", "cat /etc/image", ""))
		alice.expect("cat pulled.out", "andes")
		alice.held(alice.with("container_image = docker://"+registry+"/alps").submit("alps", ""), `^35 .*/alps cannot be used: .*Check its name and tag`)
		alice.tidy()
	})
}

func TestApptainerRunsADirectoryInASharedPool(t *testing.T) {
	notRacing(t)
	isolated(t, []string{"apptainer"}, func(t *testing.T) {
		image, wrapper := makeImage(t), filepath.Join(os.TempDir(), "wrapper")
		check(t, os.WriteFile(wrapper, []byte("#!/bin/sh\nexport WRAPPED=yes\nexec \"$@\"\n"), 0o755))
		alice := shared(t, "STARTD_SELF_TESTS = Apptainer", "SINGULARITY_JOB = TARGET.Boxed =?= true", `SINGULARITY_IMAGE_EXPR = "`+image+`"`, "USER_JOB_WRAPPER = "+wrapper)
		alice.with("container_image = " + image).behaves()

		// The site's container takes a vanilla job, whose own mounts give it no more than its user may read.
		bob := user{Pool: alice.daemons.As("bob"), t: t}
		bob.sh("umask 077; echo secret >diary")
		alice.complete(alice.script("boxed", "cat /etc/image /bob/diary; echo $WRAPPED; touch /bob/mark", "+Boxed = true\n+SingularityBind = \""+bob.Dir+":/bob:ro,/absent\""))
		alice.expect("cat boxed.out", "andes\ncat: can't open '/bob/diary': Permission denied\nyes\ntouch: /bob/mark: Read-only file system")
		alice.held(alice.with("container_image = "+bob.Dir+"/diary").submit("pry", "transfer_container = false"), `^35 .*is not readable by the current user`)
	})
}

func TestARuntimeIsOfferedOnlyWhileItWorks(t *testing.T) {
	isolated(t, []string{"bwrap"}, func(t *testing.T) {
		image, flaky, broken := makeImage(t), filepath.Join(os.TempDir(), "flaky"), filepath.Join(os.TempDir(), "broken")
		check(t, os.WriteFile(flaky, []byte("#!/bin/sh\nif [ -e "+broken+" ] && [ $1 != --version ]; then echo no namespaces today >&2; exit 1; fi\nexec bwrap \"$@\"\n"), 0o755))
		check(t, os.WriteFile(broken, nil, 0o644))
		wrapper, fatal := filepath.Join(os.TempDir(), "wrapper"), filepath.Join(os.TempDir(), "fatal") // it turns a signal into a status
		early := "if [ -e " + fatal + " ]; then init=$(pgrep -P $(pgrep -x bwrap)); kill -9 $init; while [ -e /proc/$init ]; do :; done; fi"
		check(t, os.WriteFile(wrapper, []byte("#!/bin/sh\n"+early+"\n\"$@\"\nexit\n"), 0o755))
		alice := shared(t, "STARTD_SELF_TESTS = Bubblewrap, Docker", "BUBBLEWRAP = "+flaky, "DOCKER = /absent/docker", "USER_JOB_WRAPPER = "+wrapper,
			"USE_DEFAULT_CONTAINER = TARGET.Boxed", "DEFAULT_CONTAINER_IMAGE = "+image).with("container_image = " + image)
		const reasons = "condor_status -constraint PartitionableSlot -af HasContainer BubblewrapOfflineReason"
		alice.await(reasons, "undefined Bubblewrap failed: no namespaces today")
		alice.await("condor_status -af DockerOfflineReason | grep -c 'cannot run /absent/docker'", "1")
		check(t, os.Remove(broken))
		alice.await(reasons, "true undefined")

		// A job that finds it broken again is not held, and runs when it is mended.
		check(t, os.WriteFile(broken, nil, 0o644))
		cluster := alice.script("job", "cat /etc/image", "")
		alice.await(reasons, "undefined Bubblewrap failed: no namespaces today")
		alice.await("condor_q -af JobStatus", "1")
		alice.await("kuntur why "+cluster+" | grep -q 'no namespaces today' && echo said", "said")
		check(t, os.Remove(broken))
		alice.complete(cluster)
		events, err := testpool.Events(filepath.Join(alice.Dir, "job.log"), "")
		if check(t, err); strings.Contains(events, "012") || alice.sh("cat job.out") != "andes" {
			t.Errorf("the job's events are %s", events)
		}

		// A job that the site puts in a container stays away too, and other jobs do not.
		check(t, os.WriteFile(broken, nil, 0o644))
		cluster = alice.with("").script("boxed", "cat /etc/image", "+Boxed = true")
		alice.await("kuntur why "+cluster+" | grep -oE 'would run it in the image|no namespaces today|qedit' | uniq", "would run it in the image\nno namespaces today")
		alice.complete(alice.with("").script("plain", "", ""))
		alice.expect("condor_q "+cluster+" -af JobStatus NumShadowStarts", "1 1")
		check(t, os.Remove(broken))
		alice.complete(cluster)
		alice.expect("cat boxed.out", "andes")

		// One whose container dies before it starts has no result.
		check(t, os.WriteFile(fatal, nil, 0o644))
		alice.held(alice.script("early", "", ""), `^6 .*the job never started`)
		check(t, os.Remove(fatal))

		// One whose container dies with its runtime runs again.
		cluster = alice.script("lost", "echo started; [ -e once ] || { touch once; sleep 600; }", "")
		alice.await("pgrep -c -x sleep", "1")
		check(t, os.WriteFile(broken, nil, 0o644))
		alice.sh("kill -9 $(pgrep -P $(pgrep -x bwrap))")
		alice.await("condor_q -af JobStatus NumJobStarts", "1 1")
		check(t, os.Remove(broken))
		alice.complete(cluster)
		alice.expect("condor_history "+cluster+" -af ExitCode NumJobStarts", "0 2")

		// A reconfiguration tests what had passed.
		check(t, os.WriteFile(broken, nil, 0o644))
		alice.daemons.Run("condor_reconfig")
		alice.await(reasons, "undefined Bubblewrap failed: no namespaces today")
	})
}
