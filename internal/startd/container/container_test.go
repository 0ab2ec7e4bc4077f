package container

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

func readSite(t *testing.T, shared bool, settings ...string) (*Site, error) {
	t.Helper()
	environ := []string{"CONDOR_CONFIG=ONLY_ENV", "HOME=" + t.TempDir()}
	for _, setting := range settings {
		environ = append(environ, "_CONDOR_"+setting)
	}
	cfg, err := config.Load(config.Options{Environ: environ})
	if err != nil {
		t.Fatal(err)
	}
	return ReadSite(cfg, shared)
}

func site(t *testing.T, settings ...string) *Site {
	t.Helper()
	s, err := readSite(t, true, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ad(t *testing.T, attributes string) *classad.Ad {
	t.Helper()
	parsed, err := job.Packed(strings.ReplaceAll(attributes, "; ", "\n") + "\n").Unpack(nil)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

var (
	alice   = User{Name: "alice", UID: 7, GID: 8, Groups: []int{9}}
	sandbox = Place{Scratch: "/x/dir_1", Dir: "/x/dir_1", Iwd: "/home/a", Executable: "/x/dir_1/run"}
)

func plan(t *testing.T, s *Site, runtime Runtime, user User, at Place, attributes string) (Plan, error) {
	t.Helper()
	jobAd, slotAd := ad(t, attributes), ad(t, "Cpus = 2")
	request, err := s.Request(jobAd, slotAd)
	if err != nil {
		return Plan{}, err
	}
	p, err := s.Plan(request, runtime, user, at, jobAd, slotAd)
	p.Name, p.Label, p.Work, p.Command, p.MemoryKB = "N", "L", "/x/dir_2", []string{"/init", "role"}, 1024
	return p, err
}

func TestTheKindOfAnImageAndWhereItIs(t *testing.T) {
	s := site(t, "SINGULARITY_JOB=TARGET.Boxed", `SINGULARITY_IMAGE_EXPR=TARGET.Pick ?: "/site.sif"`, "USE_DEFAULT_CONTAINER=TARGET.Usual", "DEFAULT_CONTAINER_IMAGE=/cvmfs/el9")
	for attributes, want := range map[string]string{
		`WantContainer = true; ContainerImage = "a.sif"; ContainerImageFullPath = "i/a.sif"`:                          "HasSIF /home/a/i/a.sif",
		`WantContainer = true; ContainerImage = "a.sif"; ContainerImageFullPath = "i/a.sif"; TransferInput = "a.sif"`: "HasSIF /home/a/a.sif",
		`WantContainer = true; ContainerImage = "--tree"`:                                                             "HasSandboxImage /home/a/--tree",
		`WantContainer = true; ContainerImage = "docker://debian:12"`:                                                 "HasDockerURL docker://debian:12",
		`WantContainer = true; DockerImage = "debian"`:                                                                "HasDockerURL docker://debian",
		`WantContainer = true; ContainerImage = "oras://r/a.sif"`:                                                     "HasSingularity oras://r/a.sif",
		`Boxed = true`:                "HasSIF /site.sif",
		`Boxed = true; Pick = "/own"`: "HasSandboxImage /own",
		`Usual = true`:                "HasSandboxImage /cvmfs/el9",
	} {
		r, err := s.Request(ad(t, attributes), nil)
		if err != nil {
			t.Fatal(attributes, err)
		}
		if got := string(r.Kind) + " " + r.location(Runtime{Name: Apptainer}, sandbox); got != want {
			t.Errorf("%s: got %s, want %s", attributes, got, want)
		}
	}
	if r, err := s.Request(ad(t, `ContainerImage = "a.sif"`), nil); r != nil || err != nil {
		t.Errorf("a job that wants no container got %v, %v", r, err)
	}
}

func TestAMachineTakesAJobOnlyIfItCanRunTheImageThatItImposes(t *testing.T) {
	const plain = job.Packed("Requirements = true\n")
	if got := site(t).Guard(plain); got != plain {
		t.Errorf("a machine that imposes nothing has %s", got)
	}
	s := site(t, "SINGULARITY_JOB=TARGET.Boxed", "USE_DEFAULT_CONTAINER=TARGET.Usual", "DEFAULT_CONTAINER_IMAGE=/cvmfs/el9")
	for _, attributes := range []string{
		"Boxed = false", `Boxed = "yes"`, "Usual = 1", "Boxed = true; Usual = true", "Boxed = true; SingularityImage = 3",
		`Usual = true; WantDocker = true; DockerImage = "a"`, `Usual = true; WantContainer = true; ContainerImage = "a"`,
		`Boxed = true; SingularityImage = "/a.sif"`, `Boxed = true; SingularityImage = "/a.SIF"`, `Boxed = true; SingularityImage = "docker://a.sif"`,
		`Boxed = true; SingularityImage = "oras://a"`,
	} {
		for _, runtime := range []Runtime{{Name: Podman}, {Name: Bubblewrap}, {Name: Apptainer}, {Name: Apptainer, Files: true}} {
			jobAd := ad(t, attributes)
			takes := func(more job.Packed) bool {
				slot, err := s.Guard(plain).With(more.Changes()).Unpack(nil)
				if err != nil {
					t.Fatal(err)
				}
				return job.Attributes{My: slot, Target: jobAd}.Bool("Requirements", false)
			}
			r, _ := s.Request(jobAd, nil)
			needs := r != nil && r.Imposed
			if got := takes(s.Describe(runtime)); got != (!needs || slices.Contains(runtime.Kinds(), r.Kind)) {
				t.Errorf("%s under %+v: got %v", attributes, runtime, got)
			}
			if takes("") == needs || !takes(job.Packed(`SelfTestsPending = "`+strings.Join(Promises(Apptainer), ",")+"\"\n")) {
				t.Errorf("%s: wrong with no runtime, or with one that is being tested", attributes)
			}
		}
	}
}

func TestWhatCouldSteerARuntimeIsRefused(t *testing.T) {
	s, root := site(t, "DOCKER_NETWORKS=lab"), User{UID: 7, Privileged: true}
	const docker = `WantDocker = true; DockerImage = "a"; `
	inPlace, brought := sandbox, sandbox
	inPlace.Dir, brought.Executable = "/home/a", "/x/dir_1/../../etc/shadow"
	for _, c := range []struct {
		attributes string
		at         Place
		code       job.HoldCode
	}{
		{`WantDocker = true`, sandbox, 35},
		{`WantDocker = true; DockerImage = "-v=/:/host"`, sandbox, 35},
		{`WantDocker = true; DockerImage = "a b"`, sandbox, 35},
		{`WantDocker = true; DockerImage = "a\n"`, sandbox, 35},
		{`WantDocker = true; DockerImage = "docker-archive:/root/a.tar"`, sandbox, 35},
		{`WantContainer = true; ContainerImage = "https://example.org/a.sif"`, sandbox, 35},
		{docker + `DockerNetworkType = "container:other"`, sandbox, 6},
		{docker + `DockerPullPolicy = "sometimes"`, sandbox, 6},
		{docker + `ContainerServiceNames = "web"; web_ContainerPort = "22:22"`, sandbox, 6},
		{docker + `ContainerTargetDir = "/srv/../proc/1"`, sandbox, 14},
		{docker + `ContainerTargetDir = "/.kuntur/bin"`, sandbox, 14},
		{docker + `ContainerTargetDir = "srv"`, sandbox, 14},
		{docker + `Cmd = "a"`, inPlace, 14},
		{docker + `Cmd = "a"`, brought, 14},
	} {
		var refusal *Refusal
		if _, err := plan(t, s, Runtime{Name: Docker}, root, c.at, c.attributes); !errors.As(err, &refusal) || refusal.Code != c.code {
			t.Errorf("%s: got %v, want hold %d", c.attributes, err, c.code)
		}
	}
}

func TestCommandLines(t *testing.T) {
	s := site(t, "DOCKER_NETWORKS=lab", "DOCKER_EXTRA_ARGUMENTS=--extra 'a b'", "DOCKER_SHM_SIZE=Cpus * 100", "DOCKER_DROP_ALL_CAPABILITIES=TARGET.Trusted =!= true",
		"DOCKER_VOLUMES=Data,Other", "DOCKER_VOLUME_DIR_Data=/data:/d:ro", "DOCKER_VOLUME_DIR_Data_MOUNT_IF=TARGET.WantData", "DOCKER_VOLUME_DIR_Other=/other",
		"SINGULARITY_BIND_EXPR=/cvmfs /a:/b:ro", "SINGULARITY_EXTRA_ARGUMENTS=--rocm")
	const (
		run     = "run --rm --name=N --label=L --pull=never --sig-proxy=false --log-driver=none --no-healthcheck --stop-timeout=0 --security-opt=no-new-privileges --workdir=/ --entrypoint=/init "
		scratch = "type=bind,source=/x/dir_1,destination=/x/dir_1"
		docker  = `WantDocker = true; DockerImage = "i"; `
	)
	for _, c := range []struct {
		runtime          Runtime
		gpus             []string
		attributes, want string
	}{
		{Runtime{Name: Docker, Limits: true}, []string{"GPU-a", "GPU-b"}, docker + `WantData = true; DockerNetworkType = "lab"; ContainerServiceNames = "web"; web_ContainerPort = 80`,
			run + "--env=NVIDIA_VISIBLE_DEVICES=GPU-a,GPU-b --user=7:8 --group-add=9 --cap-drop=all --cpu-shares=2048 --memory=1024k --memory-swap=1024k --shm-size=200 " +
				`--network=lab --publish=80 --gpus="device=GPU-a,GPU-b" --mount=type=bind,source=/data,destination=/d,readonly --mount=` + scratch + " --extra a b i role"},
		{Runtime{Name: Docker, Version: "podman version 5", Options: []string{keepID}}, []string{"0"}, docker + "Trusted = true",
			run + "--env=NVIDIA_VISIBLE_DEVICES=0 --user=7:8 --shm-size=200 --device=nvidia.com/gpu=0 --mount=" + scratch + " --userns=keep-id --extra a b i role"},
		{Runtime{Name: Podman, Options: []string{asRoot}}, nil, docker + `DockerNetworkType = "Host"; ContainerServiceNames = "web"; web_ContainerPort = 80`,
			run + "--env=NVIDIA_VISIBLE_DEVICES=void --cap-drop=all --shm-size=200 --network=host --mount=" + scratch + " --user=0:0 --extra a b i role"},
		{Runtime{Name: Apptainer, Unpacks: true, Options: []string{"--pid"}}, []string{"0"}, `WantContainer = true; ContainerImage = "/i.sif"; DockerNetworkType = "none"`,
			"--quiet --nocolor exec --contain --ipc --cleanenv --no-home --workdir /x/dir_2 --pwd / --unsquash --net --network none --nv " +
				"--mount type=bind,source=/a,destination=/b,ro --mount type=bind,source=/cvmfs,destination=/cvmfs --mount " + scratch + " --pid --rocm /i.sif /init role"},
	} {
		p, err := plan(t, s, c.runtime, alice, sandbox, c.attributes)
		p.GPUs = c.gpus
		args := p.Exec(false)
		if c.runtime.IsEngine() {
			args = p.Run()
		}
		if got := strings.Join(args, " "); err != nil || got != c.want {
			t.Errorf("%s: %v\n got %s\nwant %s", c.attributes, err, got, c.want)
		}
	}
}

func TestAPathStaysOneFieldOfAMount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("a/,\"= :\n")))
		m := Mount{Source: text.Draw(t, "source"), Target: text.Draw(t, "target")}
		records, err := csv.NewReader(strings.NewReader(m.option("ro"))).ReadAll()
		if err != nil || len(records) != 1 || !slices.Equal(records[0], []string{"type=bind", "source=" + m.Source, "destination=" + m.Target}) {
			t.Fatalf("%q is read as %q, %v", m.option("ro"), records, err)
		}
	})
}

func TestAnImageIsPulledFromARegistryAndNowhereElse(t *testing.T) {
	for name, want := range map[string]string{
		"debian:12": "debian:12 docker.io/library/debian:12", "lab/tool": "lab/tool docker.io/lab/tool", "quay.io/a/b": "quay.io/a/b",
		"localhost/a": "localhost/a", "host:5000/a": "host:5000/a", "dir:x": "docker.io/library/dir:x", "docker:28": "docker.io/library/docker:28",
		"oci-archive:root/a.tar": "docker.io/oci-archive:root/a.tar", "dir:../root": "docker.io/dir:../root",
	} {
		if names := LocalNames(name); strings.Join(names, " ") != want || names[len(names)-1] != Qualified(name) {
			t.Errorf("%s: got %q, want %s", name, names, want)
		}
	}
}

func TestBubblewrapOpensOnlyTheDirectoriesThatLackAPlace(t *testing.T) {
	dir := &fstest.MapFile{Mode: fs.ModeDir}
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	image := fstest.MapFS{"bin": link("usr/bin"), "usr/bin/sh": {}, "etc/hosts": {}, "home": link("/var/home"), "var/home": dir, "var/log": dir, "tmp": dir}
	b := Box{Image: "/i", Command: []string{"/init"}, Mounts: []Mount{
		{Source: "/h", Target: "/home/a"}, {Source: "/s", Target: "/tmp/s"}, {Source: "/t", Target: "/tmp"}, {Source: "/e", Target: "/etc/hosts", ReadOnly: true},
	}}
	args, err := b.Bubblewrap(image)
	const want = "--unshare-pid --as-pid-1 --unshare-ipc --cap-drop ALL --chdir / --symlink usr/bin /bin --ro-bind /i/etc /etc --symlink /var/home /home --ro-bind /i/usr /usr " +
		"--dir /var --dir /var/home --ro-bind /i/var/log /var/log --dev /dev --ro-bind /e /etc/hosts --proc /proc --ro-bind /sys /sys " +
		"--bind /t /tmp --bind /s /tmp/s --bind /h /var/home/a --remount-ro / -- /init"
	if got := strings.Join(args, " "); err != nil || got != want {
		t.Errorf("%v\n got %s\nwant %s", err, got, want)
	}
}

func TestAJobIsHeldForLackOfARuntimeOnlyIfItNeverAskedForOne(t *testing.T) {
	working := []Runtime{{Name: Bubblewrap}, {Name: Apptainer}}
	if chosen, _ := (&Request{Kind: Directory}).Choose(working, nil); chosen.Name != Bubblewrap {
		t.Errorf("the preferred runtime lost to %s", chosen.Name)
	}
	for _, c := range []struct {
		request  Request
		required string
		held     bool
	}{
		{Request{Kind: SIF}, "HasSIF", false},
		{Request{Kind: SIF}, "", true},
		{Request{Kind: Library}, "HasSingularity", true}, // the machine goes on advertising that
		{Request{Kind: Library}, "HasSIF", false},
	} {
		if chosen, err := c.request.Choose(working, func(attribute string) bool { return attribute == c.required }); chosen != nil || (err != nil) != c.held {
			t.Errorf("%+v: got %v, %v", c, chosen, err)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, setting := range []string{
		"DOCKER_VOLUMES=Data", "DOCKER_EXTRA_ARGUMENTS='open", "SINGULARITY_TARGET_DIR=srv", "USE_DEFAULT_CONTAINER=true", "SINGULARITY_USE_PID_NAMESPACES=often", "SINGULARITY_JOB=(",
	} {
		knob, _, _ := strings.Cut(setting, "=")
		if _, err := readSite(t, false, setting); err == nil || !strings.Contains(err.Error(), knob) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
