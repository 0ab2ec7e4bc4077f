//go:build linux

package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/client"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

func TestMain(m *testing.M) { testpool.MainForExamples(m) }

// A session is a client whose calls must succeed.
type session struct {
	*client.Client
	t   *testing.T
	ctx context.Context
}

// open returns a client for the pool of the environment, which is the examples' unless the test has entered another.
func open(t *testing.T, options client.Options) session {
	t.Helper()
	c, err := client.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testpool.Patience)
	t.Cleanup(func() { cancel(); c.Close() })
	return session{c, t, ctx}
}

func (s session) submit(d client.Description) client.JobID {
	s.t.Helper()
	if d.Dir == "" {
		d.Dir = s.t.TempDir()
	}
	submitted, err := s.Submit(s.ctx, d)
	if err != nil {
		s.t.Fatal(err)
	}
	return submitted.Clusters[0]
}

func (s session) act(action client.Action, ids ...client.JobID) {
	s.t.Helper()
	if changed, err := s.Act(s.ctx, action, client.Selection{Jobs: ids}, "a test"); err != nil || changed == 0 {
		s.t.Fatalf("action %d changed %d jobs: %v", action, changed, err)
	}
}

// stories returns the numbers of each proc's events, but for measurements. React, if set, hears of each.
func (s session) stories(id client.JobID, react func(client.JobID, eventlog.Body)) map[int]string {
	s.t.Helper()
	stories := map[int]string{}
	for event, err := range s.Events(s.ctx, id) {
		if err != nil {
			s.t.Fatalf("after %v: %v", stories, err)
		} else if event.Body.Type() == eventlog.TypeImageSize {
			continue
		}
		if stories[event.Proc] = strings.TrimSpace(fmt.Sprint(stories[event.Proc], " ", int(event.Body.Type()))); react != nil {
			react(client.JobID{Cluster: event.Cluster, Proc: event.Proc}, event.Body)
		}
	}
	return stories
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func expectError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %q, want one of the kind %q that says %q", err, kind, words)
	}
}

func failure[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}

func proc(cluster client.JobID, proc int) client.JobID {
	return client.JobID{Cluster: cluster.Cluster, Proc: proc}
}

func TestEveryActionIsHeardOf(t *testing.T) {
	s := open(t, client.Options{})
	id := s.submit(client.Description{Text: "shell = exec sleep 600\nhold = true\nqueue"})
	next := []client.Action{0, client.Release, 0, client.Suspend, client.Continue, client.Vacate, 0, client.VacateFast, 0, client.Hold, 0, client.Remove, 0}
	stories := s.stories(id, func(job client.JobID, _ eventlog.Body) {
		if next[0] != 0 {
			s.act(next[0], job)
		}
		next = next[1:]
	})
	expect(t, stories, "map[0:0 12 13 1 10 11 4 1 4 1 4 12 9]")
	expect(t, s.stories(id, nil), "map[0:0 9]")
}

func TestEventsFollowAFactoryToItsEnd(t *testing.T) {
	s := open(t, client.Options{})
	id := s.submit(client.Description{Text: "shell = true\nmax_materialize = 1\nqueue 4"})
	expect(t, s.stories(proc(id, 2), nil), "map[2:0 1 5]")
	expect(t, s.stories(id, nil), "map[0:0 1 5 1:0 1 5 2:0 1 5 3:0 1 5]")

	id = s.submit(client.Description{Text: "shell = true\nmax_materialize = 1\nrequirements = false\nleave_in_queue = true\nqueue 4"})
	stories := s.stories(id, func(_ client.JobID, body eventlog.Body) {
		if body.Type() == eventlog.TypeSubmit {
			s.act(client.Remove, id)
		}
	})
	expect(t, stories, "map[0:0 9]")
	s.act(client.ForceRemove, id)
}

func TestAParallelJobHasOneStory(t *testing.T) {
	s := open(t, client.Options{})
	id := s.submit(client.Description{Text: "universe = parallel\nshell = true\nmachine_count = 1\nqueue 2"})
	if stories := s.stories(id, nil); len(stories) != 1 || !strings.HasSuffix(stories[0], " 5") {
		t.Errorf("got %v", stories)
	}
}

func TestEventsOutlastTheSchedd(t *testing.T) {
	p := testpool.New(t)
	p.Enter()
	s := open(t, client.Options{})
	id := s.submit(client.Description{Text: "shell = until test -e go; do sleep 0.02; done; exit $(Process)\nqueue 3", Dir: p.Dir})
	running, statuses := 0, 0
	stories := s.stories(id, func(_ client.JobID, body eventlog.Body) {
		if end, ok := body.(eventlog.Terminated); ok {
			statuses += end.Code
		} else if body.Type() == eventlog.TypeExecute {
			if running++; running == 3 {
				p.Kill("condor_schedd")
				p.Write("go", "")
				p.Run("condor_q")
				testpool.Await(t, "the jobs to end", func() bool { return p.Run("condor_q", "-af", "ProcId") == "" })
			}
		}
	})
	expect(t, stories, "map[0:0 1 5 1:0 1 5 2:0 1 5]")
	expect(t, statuses, "3")
}

func TestItemsKeepTheirText(t *testing.T) {
	s := open(t, client.Options{})
	for _, items := range [][]map[string]string{
		{{"a": ""}, {"a": ",,"}, {"a": "# x, y"}, {"a": ")"}},
		{{"a": "x;y", "from": "1"}, {"from": "2"}, {"a": "p, q r"}},
	} {
		id := s.submit(client.Description{Text: "shell = true $(from)\nhold = false", Commands: map[string]string{"+A": `"$(a)"`, "hold": "true"}, Items: items, Count: 2})
		jobs := 0
		for ad, err := range s.Jobs(s.ctx, client.Query{Selection: client.Selection{Jobs: []client.JobID{id}}}) {
			if got, _ := ad.Eval("A").AsString(); err != nil || got != items[jobs/2]["a"] {
				t.Errorf("job %d has %q: %v", jobs, got, err)
			}
			jobs++
		}
		expect(t, jobs, fmt.Sprint(2*len(items)))
		s.act(client.Remove, id)
	}
	submitted, err := s.Submit(s.ctx, client.Description{Text: "shell = true", Items: []map[string]string{}})
	if err != nil || submitted.Jobs != 0 || !strings.Contains(fmt.Sprint(submitted.Warnings), "no jobs are queued") {
		t.Errorf("no items gave %+v: %v", submitted, err)
	}
}

func TestACommandKeepsItsFinalBackslash(t *testing.T) {
	s := open(t, client.Options{})
	id := s.submit(client.Description{Commands: map[string]string{"description": `a\`, "hold": "true", "shell": "true"}})
	var got []string
	for ad, err := range s.Jobs(s.ctx, client.Query{Selection: client.Selection{Jobs: []client.JobID{id}}}) {
		text, _ := ad.Eval("JobDescription").AsString()
		got = append(got, fmt.Sprint(text, err))
	}
	expect(t, got, `[a\<nil>]`)
	s.act(client.Remove, id)
}

func TestMistakesAreNamed(t *testing.T) {
	s := open(t, client.Options{})
	for words, description := range map[string]client.Description{
		"Text: there is no queue": {Text: "shell = true"},
		"Count or Items":          {Text: "shell = true\nqueue", Count: 2},
		"Description: executable": {Commands: map[string]string{"executable": "absent"}},
		"line break":              {Commands: map[string]string{"shell": "true\nqueue 9"}},
		`"queue 9 #"`:             {Commands: map[string]string{"queue 9 #": ""}},
		"a of item 1":             {Text: "shell = $(a)", Items: []map[string]string{{"a": "x"}, {"a": "x\ny"}}},
		"two variables":           {Text: "shell = $(a)", Items: []map[string]string{{"a": "x"}, {"A": "y"}}},
		"a b":                     {Text: "shell = true", Items: []map[string]string{{"a b": "x"}}},
		"Dir: /absent":            {Text: "shell = true\nqueue", Dir: "/absent"},
		"negative":                {Text: "shell = true", Count: -1},
		"NUL":                     {Text: "shell = \x00\nqueue"},
	} {
		_, err := s.Submit(s.ctx, description)
		expectError(t, err, client.ErrInvalid, words)
	}

	id := s.submit(client.Description{Text: "shell = true\nhold = true\nqueue 2"})
	all := client.Selection{Jobs: []client.JobID{id}}
	_, err := s.Act(s.ctx, client.Remove, client.Selection{Jobs: []client.JobID{}}, "")
	expectError(t, err, client.ErrInvalid, "the selection is empty")
	_, err = s.Act(s.ctx, 0, all, "")
	expectError(t, err, client.ErrInvalid, "no action 0")
	owner := classad.NewAd()
	owner.SetValue("Owner", classad.String("another"))
	_, err = s.Edit(s.ctx, all, owner)
	expectError(t, err, client.ErrInvalid, "Owner")
	changed, err := s.Act(s.ctx, client.Suspend, all, "")
	expect(t, fmt.Sprint(changed, err), "0 <nil>")
	_, err = s.Act(s.ctx, client.Suspend, client.Selection{Jobs: []client.JobID{proc(id, 0)}}, "")
	expectError(t, err, client.ErrState, proc(id, 0).String())
	changed, err = s.Act(s.ctx, client.Remove, client.Selection{Jobs: []client.JobID{id, proc(id, 7)}}, "")
	if one, ok := errors.AsType[*client.JobError](err); !ok || changed != 2 || one.Job != proc(id, 7) || !errors.Is(one, client.ErrNotFound) {
		t.Errorf("removed %d: %v", changed, err)
	}
	expectError(t, failure(s.Events(s.ctx, id, proc(id, 7))), client.ErrNotFound, proc(id, 7).String())
	expectError(t, failure(s.Events(s.ctx, proc(id, -2))), client.ErrInvalid, "cannot be the id")
	expectError(t, failure(s.Slots(s.ctx, client.Query{Selection: all})), client.ErrInvalid, "constraint")
	_, err = client.ParseJobID("1.x")
	expectError(t, err, client.ErrInvalid, "1.x")
}

func TestGoroutinesShareAClientThatStartsThePool(t *testing.T) {
	p := testpool.New(t)
	p.Enter()
	s := open(t, client.Options{})
	expectError(t, failure(s.Jobs(s.ctx, client.Query{})), client.ErrUnavailable, "kuntur up")
	var group sync.WaitGroup
	for range 12 {
		group.Go(func() {
			submitted, err := s.Submit(s.ctx, client.Description{Text: "shell = true\nqueue 5", Dir: p.Dir})
			if err = errors.Join(err, failure(s.Events(s.ctx, submitted.Clusters...))); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	expect(t, strings.Count(p.Run("condor_history", "-af", "ExitCode"), "0\n"), "60")
	for slot, err := range s.Slots(s.ctx, client.Query{Selection: client.Selection{Constraint: classad.MustParse("PartitionableSlot")}, Attributes: []string{"TotalCpus"}}) {
		if cores, _ := slot.Eval("TotalCpus").AsReal(); err != nil || cores != 4 {
			t.Errorf("got %v: %v", slot, err)
		}
		return
	}
	t.Error("there is no slot")
}

func TestAWaitEndsWithItsContextOrItsClient(t *testing.T) {
	s := open(t, client.Options{})
	id := s.submit(client.Description{Text: "shell = true\nhold = true\nqueue"})
	defer open(t, client.Options{}).act(client.Remove, id)
	interrupted := func(ctx context.Context, interrupt func()) (last error) {
		for _, last = range s.Events(ctx, id) {
			interrupt()
		}
		return last
	}
	for range s.Events(s.ctx, id) {
		break
	}
	expectError(t, interrupted(context.WithCancel(s.ctx)), context.Canceled, "")
	expectError(t, interrupted(s.ctx, func() { s.Close() }), client.ErrClosed, "")
	expectError(t, failure(s.Jobs(s.ctx, client.Query{})), client.ErrClosed, "")
}

func TestWithoutKunturThereIsNoPersonalPool(t *testing.T) {
	testpool.New(t).Enter()
	t.Setenv("PATH", t.TempDir())
	s := open(t, client.Options{})
	_, err := s.Submit(s.ctx, client.Description{Text: "executable = /bin/true\nqueue"})
	expectError(t, err, client.ErrUnavailable, "no `kuntur` on PATH")
}

func TestATokenOpensARemotePool(t *testing.T) {
	there := testpool.New(t, "NETWORK_INTERFACE=127.0.0.1", "COLLECTOR_PORT=0")
	there.Run("kuntur", "up")
	invitation, err := trust.ParseInvitation(strings.TrimSpace(there.Run("kuntur", "invite")))
	if err != nil {
		t.Fatal(err)
	}
	manager, token := invitation.Addresses[0], there.Run("condor_token_create")
	reader := there.Run("condor_token_create", "-authz", "READ")
	here := testpool.New(t)
	here.Enter()
	here.Write("in", "quipu\n")

	s := open(t, client.Options{Manager: manager, Token: token})
	id := s.submit(client.Description{Text: "shell = tr a-z A-Z <in >out\ntransfer_input_files = in\nlog = log\nhold = true\nqueue", Dir: here.Dir, Spool: true})
	_, err = s.Retrieve(s.ctx, id)
	expectError(t, err, client.ErrState, "has not completed")
	stories := s.stories(id, func(_ client.JobID, body eventlog.Body) {
		if body.Type() == eventlog.TypeHeld {
			there.Kill("condor_schedd")
			s.act(client.Release, id)
		}
	})
	if story := strings.Fields(stories[0]); !slices.Equal(story[:2], []string{"0", "12"}) || !strings.HasSuffix(stories[0], " 1 5") || strings.Count(stories[0], "12") != 1 {
		t.Errorf("got the events %v", story)
	}
	if warnings, err := s.Retrieve(s.ctx, id); err != nil || warnings != nil {
		t.Fatal(warnings, err)
	}
	text, err := os.ReadFile(filepath.Join(here.Dir, "out"))
	expect(t, fmt.Sprintf("%q %v", text, err), `"QUIPU\n" <nil>`)
	_, err = s.Retrieve(s.ctx, proc(id, 1))
	expectError(t, err, client.ErrNotFound, "not in the queue")

	limited := open(t, client.Options{Manager: manager, Token: reader})
	expect(t, limited.stories(id, nil), "map[0:0 1 5]")
	_, err = limited.Submit(s.ctx, client.Description{Text: "shell = true\nqueue"})
	expectError(t, err, client.ErrDenied, "READ")
	expectError(t, failure(open(t, client.Options{Manager: manager}).Jobs(s.ctx, client.Query{})), client.ErrDenied, "no token")
	expectError(t, failure(open(t, client.Options{Manager: manager, Token: token, Schedd: "absent"}).Jobs(s.ctx, client.Query{})), client.ErrNotFound, "absent")
	_, err = client.Open(client.Options{Manager: manager, Token: "a password"})
	expectError(t, err, client.ErrInvalid, "condor_token_create")
	expect(t, here.Running("condor_master"), "0")
}
