//go:build unix

package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func start(t *testing.T, settings ...string) (*testpool.Pool, api) {
	t.Parallel()
	p := testpool.New(t, settings...)
	return p, serve(t, p)
}

// gate makes a file that a job can wait to read, and returns what lets it go on.
func gate(t *testing.T, p *testpool.Pool, name string) (path string, open func()) {
	path = filepath.Join(p.Dir, name)
	check(t, syscall.Mkfifo(path, 0o666))
	return path, func() { check(t, os.WriteFile(path, []byte("\n"), 0)) }
}

func TestSubmit(t *testing.T) {
	p, a := start(t)
	a.refuses(http.StatusServiceUnavailable, "GET pool", "", "kuntur up")

	body := jsonOf(object{"text": heldJobs + "+Fruit = \"$(fruit)\"", "count": 2, "items": []object{{"fruit": "fig"}, {"fruit": "yuzu"}}})
	for range 2 {
		a.expect(http.StatusOK, "POST jobs", body, "Idempotency-Key", "k").has("clusters jobs", "[1] 4")
	}
	a.get("jobs?attributes=Fruit,Absent").has("jobs.*.ad", "map[Fruit:fig] map[Fruit:fig] map[Fruit:yuzu] map[Fruit:yuzu]")
	a.get("jobs?limit=1&attributes=*").has("jobs.0.ad.Iwd", p.Dir)

	a.expect(http.StatusBadRequest, "POST jobs", jsonOf(object{"text": "executable = /bin/true\n\nrequest_memory = 3 +\nrank = (\nqueue"})).has("error.problems.*.line", "3 4")
	a.expect(http.StatusOK, "POST jobs", jsonOf(object{"text": "executable = /bin/true\nrequest_cpus = 99\nqueue"})).mentions("warnings", "no machine")
	var sparse []object
	for i := range 2100 {
		sparse = append(sparse, object{fmt.Sprint("m", i): ""})
	}
	for body, words := range map[string]string{
		jsonOf(object{"text": heldJobs, "items": sparse}): "2100 macros",

		`{"text": "executable = /bin/true\nqueue", "count": 1}`: "count or items", `{"text": "", "count": -1}`: "negative",
		`{"text": "queue", "dir": "/no/such"}`: "/no/such", `{"txet": ""}`: "txet", `{"count": "2"}`: "count", `{} {}`: "more follows", ``: "JSON",
		`{"text": "` + strings.Repeat("#", 16<<20) + `"}`: "16 MiB",
	} {
		a.refuses(http.StatusBadRequest, "POST jobs", body, words)
	}
	a.get("pool").has("jobs.held jobs.idle mine.held capacity.cpus.total", "4 1 4 4")
}

func TestPagesAndActions(t *testing.T) {
	_, a := start(t)
	a.submit(heldJobs + "batch_name = pair\nqueue 3")
	a.submit(heldJobs + "queue 2")
	a.submit(heldJobs + "batch_name = pair\nqueue 2")
	all := func(path string) string {
		page := a.get(path)
		pages := []string{page.at("jobs.*.id")}
		for page.at("next") != "-" {
			page = a.get(path + "&after=" + page.at("next"))
			pages = append(pages, page.at("jobs.*.id"))
		}
		return strings.Join(pages, " | ")
	}
	listed := func(want map[string]string) {
		for path, ids := range want {
			if got := all(path); got != ids {
				t.Errorf("%s lists %q, not %q", path, got, ids)
			}
		}
	}
	listed(map[string]string{
		"jobs?limit=3": "1.0 1.1 1.2 | 2.0 2.1 3.0 | 3.1", "jobs?limit=7": "1.0 1.1 1.2 2.0 2.1 3.0 3.1", "jobs?batch=1&limit=2": "1.0 1.1 | 1.2 3.0 | 3.1",
		"jobs?ids=3,1.1,9&limit=2": "1.1 3.0 | 3.1", "jobs?state=idle": "", "jobs?owner=nobody": "",
		"jobs?state=held&limit=2&constraint=" + url.QueryEscape("ProcId == 1"): "1.1 2.1 | 3.1",
	})
	a.get("batches?limit=1").has("total next batches.*.name", "2 2 ID: 2")
	a.get("batches?limit=1&after=2").has("total next batches.*.name batches.*.held", "2 - pair 5")

	a.refuses(http.StatusNotFound, "POST actions", `{"action": "remove", "batch": 3}`, "part of batch 1")
	a.refuses(http.StatusNotFound, "POST actions", `{"action": "remove", "batch": 0, "constraint": "true"}`, "no batch 0")
	for _, body := range []string{`"ids": null, "constraint": "true"`, `"batch": null, "constraint": "true"`, `"batch": 1, "constraint": null`, `"ids": ["1"], "constraint": ""`} {
		a.expect(http.StatusBadRequest, "POST actions", `{"action": "remove", `+body+`}`)
	}
	a.act(`{"action": "remove", "batch": 1, "constraint": "ProcId > 0"}`).has("changed", "3")
	for _, want := range []string{"2 0", "0 2"} { // the first gives them another reason
		a.act(`{"action": "hold", "ids": ["2"]}`).has("changed already", want)
	}
	a.act(`{"action": "release", "constraint": "ClusterId == 2"}`).has("changed", "2")
	a.await("batches/2", tallies, "2 2 0 0 0 0 0")
	a.get("batches/3").has("id finished_at "+tallies, "1 - 5 0 0 3 0 0 2")
	a.get("batches?finished=true").has("batches.*.id", "2")
	a.get("batches?finished=false").has("batches.*.id", "1")
	listed(map[string]string{"history?batch=1&limit=2": "3.1 1.2 | 1.1", "history?state=removed&limit=1": "3.1 | 1.2 | 1.1", "history?ids=1&limit=1": "1.2 | 1.1", "history?state=held": ""})
	a.get("jobs/1.1").has("in_queue batch timeline.*.what", "false 1 submitted removed").mentions("job.reason", "via kuntur web (by user ")

	a.refuses(http.StatusConflict, "POST actions", `{"action": "suspend", "ids": ["1.0"]}`, "state")
	a.refuses(http.StatusConflict, "POST actions", `{"action": "hold", "batch": 2}`, "finished")
	for _, body := range []string{`{"action": "remove"}`, `{"action": "remove", "ids": [], "constraint": "true"}`} {
		a.refuses(http.StatusBadRequest, "POST actions", body, "names no jobs")
	}
	a.refuses(http.StatusBadRequest, "POST actions", `{"action": "rm", "batch": 1}`, `"rm"`)
	for path, words := range map[string]string{
		"jobs?limit=0": "from 1 to", "jobs?state=done": "idle, running", "jobs?constraint=(": "constraint", "jobs?ower=x": `"ower"`, "jobs?after=1": "after",
		"history?after=1.0": "not in the history", "jobs/x": "x", "events": "no jobs", "jobs?limit=1&limit=2": "more than once",
		"jobs?ids=": "ids is empty", "history?ids=,": "ids is empty", "jobs?owner=": "owner is empty", "jobs?constraint=": "constraint is empty",
	} {
		a.refuses(http.StatusBadRequest, "GET "+path, "", words)
	}
	for _, path := range []string{"jobs/9.0", "jobs/9/why", "jobs/9.0/output", "jobs/1.0/dag", "batches/9", "jobs?batch=9", "events?ids=9", "nothing"} {
		a.expect(http.StatusNotFound, "GET "+path, "")
	}
}

func TestAJobFromStartToEnd(t *testing.T) {
	p, a := start(t, "GROUP_NAMES=lab", "GROUP_QUOTA_lab=3")
	path, open := gate(t, p, "gate")
	p.Write("job.sh", "#!/bin/sh\nprintf 'one <b>\\377\\n\\303'\nread _ < "+path+"\nprintf '\\261 two\\n'\nexit 3\n")
	a.submit("executable = job.sh\noutput = out\nrequest_memory = 200\naccounting_group = lab\nhold = true\nqueue")
	a.get("jobs/1.0/why").has("total groups.0.jobs", "1 [1.0]").mentions("groups.0.commands", "release 1.0")
	a.get("jobs/1.0/output").has("text", "").mentions("note", "is held")
	a.get("jobs/1.0/output?stream=stderr").mentions("note", "no `error` line")
	events := a.stream("events?ids=1")
	a.act(`{"action": "release", "batch": 1}`)

	a.await("jobs/1.0/output?bytes=6", "text skipped_bytes", "<b>\uFFFD\n\uFFFD 4")
	a.get("jobs/1.0").has("job.state usage.1.requested", "running 200")
	a.await("machines", "total machines.0.state machines.0.cpus.used", "1 busy 1")
	a.await("shares", "groups.*.name groups.*.quota groups.*.cores users.*.group users.*.jobs.running", "lab 3 1 lab 1")
	output := a.stream("jobs/1.0/output?follow=true")
	_, piece := output()
	piece.has("text", "one <b>\uFFFD\n")
	open()
	var name string
	var rest strings.Builder
	for name, piece = output(); name == "output"; name, piece = output() {
		rest.WriteString(piece.at("text"))
	}
	if rest.String() != "ñ two\n" || name != "end" {
		t.Errorf("the rest of the output is %q, and then comes %s", &rest, name)
	}

	var types []string
	for name, event := events(); name == "event"; name, event = events() {
		if kind := event.at("type"); kind != "JobImageSizeEvent" && kind != "FileTransferEvent" {
			types = append(types, kind)
		}
	}
	if got := strings.Join(types, " "); got != "SubmitEvent JobHeldEvent JobReleaseEvent ExecuteEvent JobTerminatedEvent" {
		t.Errorf("the events are %s", got)
	}
	a.get("jobs/1.0").has("job.exit_code in_queue", "3 false").mentions("timeline.*.what", "submitted started").mentions("timeline.*.detail", "exit status 3")
	a.get("jobs/1.0/output?bytes=5").has("text skipped_bytes", " two\n 11")
	a.get("batches/1").has(tallies, "1 0 1 0 0 0 0")
	if failures := a.get("samples").at("samples.*.failed"); strings.Count(failures, "1") != 1 {
		t.Errorf("the samples have these failures: %s", failures)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	_, a := start(t)
	const text = "</script><img src=x onerror=alert(1)>&'\u2028"
	a.submit(heldJobs + "batch_name = " + text + "\n+Odd = \"\\377\"\n+RequestGPUs = real(\"INF\")\n+JobCurrentStartExecutingDate = 999999999999999\nqueue")
	a.act(jsonOf(object{"action": "remove", "batch": 1, "reason": text + "\n\nevent: end\ndata: {}"}))
	a.get("batches/1").mentions("name", "<img src=x onerror=alert(1)>")
	a.get("jobs/1.0").mentions("job.reason", text)
	events := a.stream("events?ids=1")
	var last answer
	for name, event := events(); name == "event"; name, event = events() {
		last = event
	}
	last.has("type", "JobAbortedEvent").mentions("ad.Reason", "event: end")
}

func TestDAG(t *testing.T) {
	p, a := start(t)
	p.Write("true.sub", "executable = /bin/true\nqueue\n")
	p.Write("false.sub", "executable = /bin/false\nqueue\n")
	p.Write("held.sub", heldJobs+"queue\n")
	text := []byte("JOB split true.sub\nJOB bad false.sub\nJOB after true.sub\nPARENT bad CHILD after\nJOB stuck held.sub\nJOB merge true.sub\nPARENT stuck CHILD merge\n")
	for i := range 30 {
		text = fmt.Appendf(text, "JOB part%d true.sub\nPARENT split CHILD part%[1]d\nPARENT part%[1]d CHILD merge\n", i)
	}
	p.Write("a.dag", string(text))
	p.Run("condor_submit_dag", "a.dag")
	a.await("batches/1", "dag "+tallies, "true 35 31 1 0 0 0 1")
	graph := a.get("jobs/1.0/dag?limit=10").has("vertices.*.name vertices.*.level", "bad split stuck after part* merge 0 0 0 1 1 2").
		has("vertices.*.state edges", "failed done held futile done waiting [[0 3] [1 4] [2 5] [4 5]]")
	a.get("jobs/1.0/dag?limit=10&group="+graph.at("vertices.4.group")).has("nodes vertices.0.name vertices.5.name", "30 part0 … part4 part25 … part29")
	a.get("jobs?batch=1&state=held").has("jobs.*.node jobs.*.dag jobs.*.id", "stuck 1.0 "+graph.at("vertices.2.job"))
	a.get("jobs/1.0/why?node=merge").mentions("groups.0.summary", "stuck")
	a.refuses(http.StatusNotFound, "GET jobs/1.0/why?node=nope", "", "nope")
	a.refuses(http.StatusNotFound, "GET jobs/1.0/dag?group=10-99", "", "no group")

	a.act(`{"action": "remove", "batch": 1}`).has("changed", "1")
	a.await("batches?finished=true", "batches.*.total batches.*.done batches.*.failed batches.*.removed", "35 31 1 3")
	a.get("jobs/1.0/dag").has("counts.done", "31")
}

func TestStreamsAndCountsOutlastTheSchedd(t *testing.T) {
	p, a := start(t)
	changes := a.stream("changes")
	awaitChange := func(up string) {
		for {
			if name, change := changes(); name != "change" {
				t.Fatalf("the stream ended with %s: %v", name, change.value)
			} else if change.at("up") == up {
				return
			}
		}
	}
	awaitChange("false")
	a.submit(script("exit $(Process)") + "queue 3")
	a.submit(script("exit $(Process)") + "hold = $(Process) > 1\nqueue 4")
	a.submit(heldJobs + "max_materialize = 2\nqueue 10")
	awaitChange("true")
	const fields, want = "batches.*.total batches.*.done batches.*.failed batches.*.held batches.*.idle", "10 4 3 0 1 1 0 1 2 2 2 0 8 0 0"
	a.await("batches", fields, want)
	events := a.stream("events?ids=2.3")

	p.Kill("condor_schedd")
	a.await("batches", fields, want)
	a.get("history?batch=2").has("jobs.*.state", "completed completed")
	a.act(`{"action": "remove", "constraint": "true"}`)
	var last answer
	for name, event := events(); name == "event"; name, event = events() {
		last = event
	}
	last.has("type", "JobAbortedEvent")
	a.get("batches?finished=true").has("batches.*.removed", "10 2 0")
	p.Run("kuntur", "down")
	awaitChange("false")
}

func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	testpool.Need(t, "curl")
	p := testpool.New(t)
	a := serve(t, p, "--token-file", "token")
	page, err := os.ReadFile("../../docs/api.md")
	check(t, err)
	_, transcript, _ := strings.Cut(string(page), "```console\n")
	transcript, _, _ = strings.Cut(transcript, "```")
	var commands, want strings.Builder
	for line := range strings.Lines(transcript) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			commands.WriteString(strings.NewReplacer("http://localhost:8080/", a.url, "~/.kuntur-web-token", "token").Replace(command))
		} else {
			want.WriteString(line)
		}
	}
	if got, err := p.With("no_proxy=*").Shell(commands.String()).CombinedOutput(); err != nil || string(got) != want.String() || want.Len() == 0 {
		t.Errorf("the examples gave (error: %v)\n%sbut the page has\n%s", err, got, &want)
	}
}
