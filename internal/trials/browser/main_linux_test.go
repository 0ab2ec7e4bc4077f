package browser

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.MainIsolated(m) }

// TestDashboard runs each trial in a window of its own, of one browser.
func TestDashboard(t *testing.T) {
	browser := startChromium(t)
	for name, trial := range map[string]func(*testing.T, *tab){
		"Session": trySession, "Jobs": tryJobs, "Graph": tryGraph, "BusyPool": tryBusyPool,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trial(t, newTab(browser, t))
		})
	}
}

func startChromium(t *testing.T) context.Context {
	testpool.Need(t, "chromium")
	home := t.TempDir()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.UserDataDir(home), chromedp.Env("HOME="+home), chromedp.StartTimeout(testpool.Patience),
		chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// The browser's own controls are pages too, each with a process.
		chromedp.Flag("disable-features", "Translate,InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,SpareRendererForSitePerProcess"),
		chromedp.Flag("disable-smooth-scrolling", true), chromedp.Flag("disable-software-rasterizer", true), chromedp.Flag("window-size", "500,200"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, free := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(free)
	browser, _ := chromedp.NewContext(allocator)
	t.Cleanup(func() { _ = chromedp.Cancel(browser) }) // which waits for it to leave
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// A server is `kuntur web`.
type server struct {
	command       *exec.Cmd
	origin, token string
}

func serve(t *testing.T, p *testpool.Pool, flags ...string) *server {
	t.Helper()
	s := &server{command: p.Command("kuntur", append([]string{"web"}, flags...)...)}
	stdout, err := s.command.StdoutPipe()
	check(t, err)
	check(t, s.command.Start())
	t.Cleanup(s.stop)
	address, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	s.origin, s.token, _ = strings.Cut(strings.TrimSpace(address), "#token=")
	return s
}

func (s *server) stop() {
	_ = s.command.Process.Kill() // it may have been stopped before
	_ = s.command.Wait()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// submit queues a description, and returns its cluster.
func submit(p *testpool.Pool, description string, args ...any) string {
	p.Write("job.sub", fmt.Sprintf(description, args...)+"\n")
	cluster, _, _ := strings.Cut(p.Run("condor_submit", "-terse", "job.sub"), ".")
	return cluster
}

// submitDAG queues a DAG, and returns the job that runs it.
func submitDAG(p *testpool.Pool, name, text string) string {
	p.Write(name, text)
	p.Run("condor_submit_dag", "-batch-name", strings.TrimSuffix(name, ".dag"), name)
	ids := strings.Fields(p.Run("condor_q", "-constraint", "JobUniverse == 7", "-af", "ClusterId"))
	return ids[len(ids)-1] + ".0"
}
