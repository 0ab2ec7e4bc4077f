package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/testpool/transcript"
)

// replayed lists the pages whose transcripts are run here. Those for a shared pool are run by the tests of the package,
// and internal/manual checks the names in those that need more machines.
var replayed = []struct {
	page   string
	before string // a script that brings about what the page takes for given
	only   []int  // of its transcripts
	noPool bool   // and so none of the settings that a test's pool has
}{
	{page: "README.md"},
	{page: "examples/floods/README.md", before: "cp -r examples/rivers .. && cp examples/floods/* ."},
	{page: "docs/first-jobs.md"},
	{page: "docs/first-workflow.md"},
	{page: "docs/moving-from-htcondor.md", only: []int{0, 1}},
	{page: "docs/moving-from-htcondor.md", only: []int{2}, noPool: true},
	{page: "docs/sweeps.md"},
	{page: "docs/classads.md"},
	{page: "docs/configuration.md", noPool: true},
	{page: "docs/doctor.md", noPool: true},
	{page: "docs/why.md", only: []int{0}, before: "condor_submit executable=/bin/true request_memory=123456 -queue 2"},
	{page: "docs/why.md", only: []int{1}, before: `printf '%s\n' shell=true 'hold=$(held:false)' queue >n.sub
		for node in fetch align call plot; do echo JOB $node n.sub; done >pipeline.dag
		printf '%s\n' 'VARS align held="true"' 'PARENT fetch CHILD align' 'PARENT align CHILD call' 'PARENT call CHILD plot' >>pipeline.dag
		! kuntur run pipeline.dag`},
	{page: "docs/why.md", only: []int{2}, before: `kuntur up; printf '%s\n' shell=true 'requirements = TARGET.Telescopes > 2' queue >job.sub`},
	{page: "docs/workflow-files.md", before: "(yes '' | head -13; echo JOB e absent.sub) >w.dag"},
}

func TestManual(t *testing.T) {
	for _, c := range replayed {
		t.Run(c.page, func(t *testing.T) {
			t.Parallel()
			p := testpool.New(t, "NETWORK_HOSTNAME=node.pool.test")
			if c.noPool {
				p.Env = slices.DeleteFunc(p.Env, func(variable string) bool { return strings.HasPrefix(variable, "_CONDOR_") })
			}
			shell := shellIn(t, p, filepath.Join(p.Dir, "work"))
			if err := os.CopyFS(filepath.Join(p.Dir, "work", "examples"), os.DirFS("../../examples")); err != nil {
				t.Fatal(err)
			}
			if _, err := rig.Output(shell(c.before)); err != nil {
				t.Fatal(err)
			}
			var steps []transcript.Step
			for i, more := range transcript.Read(t, "../../"+c.page) {
				if c.only == nil || slices.Contains(c.only, i) {
					steps = append(steps, more...)
				}
			}
			transcript.Replay(t, steps, shell)
		})
	}
}

func TestManualAddsAMachine(t *testing.T) {
	t.Parallel()
	p := testpool.New(t, "NETWORK_INTERFACE=127.0.0.1", "COLLECTOR_PORT=0")
	shell := shellIn(t, p, p.Dir)
	var token string
	for _, step := range transcript.Read(t, "../../docs/running-a-pool.md")[0] {
		switch {
		case step.Command == "kuntur invite":
			token = strings.TrimSpace(p.Run("kuntur", "invite"))
		case step.Prompt == "bench$":
			worker := shell("exec " + strings.Replace(step.Command, "kuntur1-T3hq...", token, 1) + " --dir joined")
			if err := rig.StartWorker(worker); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = worker.Wait() }) // the end of the test stops it
		default:
			transcript.Replay(t, []transcript.Step{step}, shell)
		}
	}
}

func shellIn(t *testing.T, p *testpool.Pool, dir string) func(string) *exec.Cmd {
	return func(script string) *exec.Cmd {
		shell := exec.CommandContext(t.Context(), "sh", "-c", script)
		shell.Dir, shell.Env = dir, p.Env
		return shell
	}
}
