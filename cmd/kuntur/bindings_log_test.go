package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// readLogs prints each log's events as HTCondor's bindings see them.
const readLogs = `
import json, sys, htcondor2
def read(path):
    return [{**{name: str(value) for name, value in event.items()}, "type": str(int(event.type)), "job": f"{event.cluster}.{event.proc}"}
            for event in htcondor2.JobEventLog(path).events(stop_after=0)]
json.dump([read(path) for path in sys.argv[1:]], sys.stdout)
`

func TestHTCondorsBindingsReadEveryEventInEveryFormat(t *testing.T) {
	t.Parallel()
	python := filepath.Join(testpool.Stock(t), "python")
	const host, awkward = "<127.0.0.1:9618?alias=head>", `a "b" <c> & d\e, é`
	usage := eventlog.Usage{User: 61 * time.Second, System: 2 * time.Second}
	table := []eventlog.Resource{{Name: "Cpus", Usage: "0.25", Request: "1", Allocated: "1"}, {Name: "Disk (KB)", Request: "9", Allocated: "10"}, {Name: "Memory (MB)", Usage: "3", Request: "64", Allocated: "128"}}
	execute := eventlog.Execute{Host: host, SlotName: "slot1@head", Properties: []eventlog.Property{{Name: "Cpus", Value: "1"}}}
	exit := eventlog.Terminated{Code: 3, Ended: time.Now(), RunUsage: usage, TotalUsage: usage, RunBytesSent: 7, Resources: table}
	cases := []struct {
		body        eventlog.Body
		name, value string
	}{
		{eventlog.Submit{Host: host}, "SubmitHost", host},
		{eventlog.Submit{Host: host, Notes: "DAG Node: a", UserNotes: awkward}, "UserNotes", awkward},
		{eventlog.Submit{Host: host, Attributes: []eventlog.Property{{Name: "JobBatchName", Value: `"b"`}}}, "SubmitHost", host},
		{execute, "SlotName", "slot1@head"},
		{eventlog.Evicted{Usage: usage, BytesSent: 7, Resources: table}, "SentBytes", "7.0"},
		{eventlog.Evicted{Reason: awkward, Usage: usage, Resources: table}, "RunRemoteUsage", "Usr 0 00:01:01, Sys 0 00:00:02"},
		{eventlog.Evicted{Requeued: true, Code: 3, Reason: awkward}, "ReturnValue", "3"},
		{eventlog.Evicted{Requeued: true, BySignal: true, Code: 9}, "TerminatedBySignal", "9"},
		{exit, "ReturnValue", "3"},
		{exit, "MemoryUsage", "3"},
		{exit, "TotalRemoteUsage", "Usr 0 00:01:01, Sys 0 00:00:02"},
		{eventlog.Terminated{BySignal: true, Code: 11, CoreFile: "/a/core"}, "TerminatedBySignal", "11"},
		{eventlog.ImageSize{ImageKB: 5, MemoryMB: 1, ResidentKB: 4}, "ResidentSetSize", "4"},
		{eventlog.ShadowException{Message: awkward}, "Message", awkward},
		{eventlog.Generic{Info: awkward}, "Info", awkward},
		{eventlog.Aborted{Reason: awkward}, "Reason", awkward},
		{eventlog.Aborted{}, "type", "9"},
		{eventlog.Suspended{Processes: 2}, "NumberOfPIDs", "2"},
		{eventlog.Unsuspended{}, "type", "11"},
		{eventlog.Held{Reason: awkward, Code: 13, Subcode: 2}, "HoldReason", awkward},
		{eventlog.Held{Code: 13, Subcode: 2}, "HoldReasonSubCode", "2"},
		{eventlog.Released{Reason: awkward}, "Reason", awkward},
		{eventlog.NodeExecute{Node: 1, Execute: execute}, "Node", "1"},
		{eventlog.NodeTerminated{Node: 1, Terminated: exit}, "ReturnValue", "3"},
		{eventlog.PostScript{Node: "a", Code: 4}, "ReturnValue", "4"},
		{eventlog.PostScript{Node: "a", BySignal: true, Code: 9}, "DAGNodeName", "a"},
		{eventlog.RemoteError{Daemon: "starter", Host: "slot1@head", Message: awkward, Code: 6, Subcode: 2}, "ErrorMsg", awkward},
		{eventlog.RemoteError{Daemon: "starter", Host: "slot1@head", Message: "m", Warning: true}, "Daemon", "starter"},
		{eventlog.Disconnected{Reason: awkward, StartdName: "slot1@head", StartdAddr: host}, "StartdAddr", host},
		{eventlog.Reconnected{StartdName: "slot1@head", StartdAddr: host, StarterAddr: host}, "StartdName", "slot1@head"},
		{eventlog.ReconnectFailed{Reason: awkward, StartdName: "slot1@head"}, "Reason", awkward},
		{eventlog.GridResourceUp{Resource: "batch slurm"}, "GridResource", "batch slurm"},
		{eventlog.GridResourceDown{Resource: "batch slurm"}, "GridResource", "batch slurm"},
		{eventlog.GridSubmit{Resource: "batch slurm", JobID: "batch slurm 7"}, "GridJobId", "batch slurm 7"},
		{eventlog.Information{Attributes: []eventlog.Property{{Name: "Project", Value: `"p"`}}}, "Project", "p"},
		{eventlog.Format{}.Inform(eventlog.Event{Cluster: 1234, Time: time.Now(), Body: exit}, nil).Body, "TriggerEventTypeNumber", "5"},
		{eventlog.ClusterSubmit{Host: host}, "SubmitHost", host},
		{eventlog.ClusterRemove{Jobs: 5, Items: 5, Completion: eventlog.ClusterComplete}, "NextProcId", "5"},
		{eventlog.FactoryPaused{Reason: awkward, PauseCode: 1, HoldCode: 1}, "Reason", awkward},
		{eventlog.FactoryResumed{Reason: awkward}, "Reason", awkward},
	}
	formats, args := []string{"", "LEGACY", "UTC SUB_SECOND", "XML", "XML UTC SUB_SECOND", "JSON", "JSON UTC SUB_SECOND"}, []string{"-c", readLogs}
	for _, options := range formats {
		format, err := eventlog.ParseFormat(options)
		var text []byte
		for _, c := range cases {
			text = format.Append(text, eventlog.Event{Cluster: 1234, Time: time.Now(), Body: c.body})
		}
		if args = append(args, filepath.Join(t.TempDir(), "log")); err != nil || os.WriteFile(args[len(args)-1], text, 0o600) != nil {
			t.Fatal("cannot write a log as", options, err)
		}
	}
	command := exec.CommandContext(t.Context(), python, args...)
	command.Env = append(os.Environ(), "CONDOR_CONFIG=ONLY_ENV")
	printed, err := rig.Output(command)
	var logs [][]map[string]string
	if err != nil || json.Unmarshal([]byte(printed), &logs) != nil || len(logs) != len(formats) {
		t.Fatal(printed, err)
	}
	for f, events := range logs {
		if len(events) != len(cases) {
			t.Errorf("as %q, %d events of %d were read", formats[f], len(events), len(cases))
		}
		for i, event := range events {
			if c := cases[i]; event["job"] != "1234.0" || event["type"] != fmt.Sprint(int(c.body.Type())) || event[c.name] != c.value {
				t.Errorf("as %q, event %d should have %s = %s: %v", formats[f], i, c.name, c.value, event)
			}
		}
	}
}
