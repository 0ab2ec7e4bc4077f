package startd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/container"
	"github.com/kuntur-htc/kuntur/internal/startd/container/agent"
)

// containerAbilities returns the self-tests of the container runtimes, in the usual order of preference.
func (k *knobs) containerAbilities(shared bool) (all []ability) {
	for _, known := range []struct {
		name, knob string
		programs   []string
	}{
		{container.Podman, "PODMAN", []string{"podman"}},
		{container.Docker, "DOCKER", []string{"docker"}},
		{container.Apptainer, "SINGULARITY", []string{"apptainer", "singularity"}},
		{container.Bubblewrap, "BUBBLEWRAP", []string{"bwrap"}},
	} {
		a := ability{name: known.name, promises: container.Promises(known.name), test: func(t trial) (proof, error) { return testRuntime(t, known.name) }}
		if named := k.Get(known.knob); runtime.GOOS == "linux" && named != "" {
			a.programs, a.expected = []string{named}, true
		} else if runtime.GOOS == "linux" {
			a.programs = known.programs
		}
		if shared && !a.expected && (container.Runtime{Name: known.name}).IsEngine() {
			a.withheld = fmt.Sprintf("%s, since root would drive it. A hostile image could then gain a group that its user is not in, "+
				"and have root create files in a writable volume. To accept that, set STARTD_SELF_TESTS = all, %s (or set %s) and run condor_reconfig",
				job.Withheld, known.name, known.knob)
		}
		all = append(all, a)
	}
	return all
}

// testRuntime runs a program in a container as a job's is run, from an image that it makes on the spot.
func testRuntime(t trial, name string) (proof, error) {
	untried := container.Runtime{Name: name, Program: t.program}
	// The owner of a scratch directory could put a link in its place, for root to follow.
	if info, err := os.Stat(t.env.Dirs.Execute); err == nil && info.Mode()&0o022 != 0 && untried.IsEngine() && t.env.Shared {
		return proof{}, fmt.Errorf("%s runs as root here and mounts what is in %s, so no other user may write there; run `chmod go-w` on it", name, t.env.Dirs.Execute)
	}
	b, remove, err := t.openBerth(untried, t.as)
	if err != nil {
		return proof{}, err
	}
	defer remove()
	site, client := t.tuned().containers, b.client(t.ctx, t.limit)
	client.nicer = t.nicer
	printed, err := b.command(client, "--version")
	if err != nil {
		return proof{}, err
	}
	b.runtime.Version, _, _ = strings.Cut(strings.TrimSpace(printed), "\n")
	image := filepath.Join(b.control, "image")
	if b.runtime.IsEngine() {
		image = "localhost/" + t.namePrefix() + filepath.Base(b.control)
		if err := b.clearEngine(client); err != nil {
			return proof{}, err
		}
		const patience = 10 * time.Second
		defer b.client(t.startd.ctx, patience).run("rmi", "--force", image) //nolint:errcheck // it is empty, and the next startd looks for it
		err = importEmptyImage(client, image)
	} else {
		err = makeEmptyImage(image)
	}
	if err == nil {
		err = b.findWay(t, image, site.Ways(b.runtime, b.user()))
	}
	if err != nil {
		return proof{}, err
	}
	var notes job.Changes
	if name == container.Apptainer {
		if err := b.testFiles(t, client, image); err != nil {
			notes.Text(job.SIFTest+job.OfflineSuffix, err.Error())
			t.env.Logger.Warn("Apptainer runs only directories here", "reason", err)
		}
	}
	return proof{site.Describe(b.runtime).With(&notes), b.runtime}, t.ctx.Err()
}

// command runs the runtime for something other than a container.
func (b *berth) command(client trial, args ...string) (printed string, err error) {
	if b.runtime.Name != container.Apptainer {
		return client.run(args...)
	}
	client.program = agent.Program(b.control) // which gives it a user that it accepts
	if printed, err = client.run(append(bootArguments(container.Box{Runtime: b.runtime, User: b.user()}), args...)...); err != nil {
		return "", errors.New(strings.Replace(err.Error(), client.program, b.runtime.Program, 1))
	}
	return printed, nil
}

// clearEngine removes what earlier startds left with an engine.
func (b *berth) clearEngine(client trial) error {
	earlier := func(prefix string, args ...string) ([]string, error) {
		printed, err := client.run(args...)
		return slices.DeleteFunc(strings.Fields(printed), func(name string) bool {
			return !strings.HasPrefix(name, prefix+b.label()) || strings.HasPrefix(name, prefix+b.namePrefix())
		}), err
	}
	containers, err := earlier("", "ps", "--all", "--filter=label="+b.label(), "--format={{.Names}}")
	if err != nil {
		return err
	}
	if len(containers) > 0 {
		b.discard(client, containers...)
	}
	if images, _ := earlier("localhost/", "images", "--format={{.Repository}}"); len(images) > 0 { // if that fails, so does the import
		_, _ = client.run(append([]string{"rmi", "--force"}, images...)...) // they are empty
	}
	return nil
}

func importEmptyImage(client trial, image string) error {
	archive, err := client.write("empty.tar", container.EmptyImage(image))
	if err == nil {
		_, err = client.run("import", archive, image)
	}
	return err
}

func makeEmptyImage(image string) (err error) {
	for _, dir := range []string{"", "dev", "etc", "proc", "sys", "tmp", "var", "var/tmp"} {
		err = errors.Join(err, os.Mkdir(filepath.Join(image, dir), 0o755), os.Chmod(filepath.Join(image, dir), 0o755))
	}
	return err
}

// findWay makes the berth's runtime the first of its ways that runs an image, or returns why the best does not.
func (b *berth) findWay(t trial, image string, ways []container.Runtime) (first error) {
	before := b.runtime
	for _, b.runtime = range ways {
		err := b.probe(t, image)
		if err == nil {
			return nil
		}
		if first = cmp.Or(first, err); t.ctx.Err() != nil {
			break
		}
	}
	b.runtime = before
	return first
}

// testFiles finds whether Apptainer can make a SIF file and run it.
func (b *berth) testFiles(t, client trial, image string) error {
	file := filepath.Join(b.work, "empty.sif")
	if _, err := b.command(client, "--quiet", "--nocolor", "build", file, image); err != nil {
		return err
	}
	mounting := b.runtime
	mounting.Files = true
	unpacking := mounting
	unpacking.Unpacks = true
	return b.findWay(t, file, []container.Runtime{mounting, unpacking})
}

func (b *berth) probe(t trial, image string) error {
	box, err := t.tuned().containers.Bare(b.runtime, b.user(), image)
	if err != nil {
		return err
	}
	box.Mounts = append(box.Mounts, container.Mount{Source: t.dir, Target: t.dir})
	m := &meter{Tree: t.tracker.Begin(b.control+"/test", nil)}
	defer m.End(true)
	v, err := b.start(t.ctx, voyage{box: box, greeting: agent.Greeting{Dir: t.dir}, scratch: b.control + "/test", meter: m, limit: t.limit, nicer: t.nicer})
	if err != nil {
		return err
	}
	defer v.stop()
	if b.runtime.Groups, err = v.lentGroups(); err != nil {
		return err
	}
	t.program = agent.Program(b.control)
	_, err = t.run(append([]string{agent.Job}, agent.Probe()...)...)
	if report := v.stop(); err != nil {
		return fmt.Errorf("a container started, but no program ran in it: %s", cmp.Or(report.Failure, err.Error()))
	}
	return nil
}
