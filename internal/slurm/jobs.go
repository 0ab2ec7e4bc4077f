package slurm

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

// State is a job's state as squeue spells it. There are more than are named here.
type State string

const (
	Pending     State = "PENDING"
	Running     State = "RUNNING"
	Suspended   State = "SUSPENDED"
	Completing  State = "COMPLETING"
	Completed   State = "COMPLETED"
	Failed      State = "FAILED" // the script's exit status was not 0
	Cancelled   State = "CANCELLED"
	Timeout     State = "TIMEOUT"
	OutOfMemory State = "OUT_OF_MEMORY"
	NodeFail    State = "NODE_FAIL"
)

// Ended reports whether the job is over and its processes are gone.
func (s State) Ended() bool {
	switch s {
	case Completed, Failed, Cancelled, Timeout, OutOfMemory, NodeFail, "BOOT_FAIL", "DEADLINE", "PREEMPTED", "REVOKED":
		return true
	}
	return false
}

// Started reports whether the job has its nodes, and has not ended.
func (s State) Started() bool {
	switch s {
	case Running, Suspended, Completing, "STOPPED", "SIGNALING", "STAGE_OUT", "RESIZING":
		return true
	}
	return false
}

// A Job is one row of squeue.
type Job struct {
	ID, Name, Comment string
	State             State
	Reason            string // why it waits or failed, such as Resources or PartitionTimeLimit; "" if Slurm gives none
	Nodes             string
	ExitCode, Signal  int       // of the script, once it has ended
	Start, End        time.Time // zero if unknown; Slurm's estimates until they have happened
}

// Names and comments can hold any printable character, and line breaks.
const fieldEnd, rowEnd = "\x1f", "\x1e"

func listFormat() string {
	return strings.ReplaceAll("JobID,State,exit_code,StartTime,EndTime,NodeList,Reason,Name,Comment", ",", ":"+fieldEnd+",") + ":" + rowEnd
}

// parseJobs refuses an answer that it cannot read: a job missing from the list is taken to be gone.
func parseJobs(output string) ([]Job, error) {
	var jobs []Job
	for row := range strings.SplitSeq(output, rowEnd+"\n") {
		if strings.TrimSpace(row) == "" {
			continue
		}
		fields := strings.SplitN(row, fieldEnd, 9)
		// A site's wrapper may print a greeting.
		id := fields[0][strings.LastIndexByte(fields[0], '\n')+1:]
		if len(fields) == 1 && strings.HasSuffix(output, row) {
			continue
		}
		if len(fields) < 9 || !isNumber(id) {
			return nil, &Error{"squeue", fmt.Sprintf("its line %q cannot be read", row), Uncertain}
		}
		status, _ := strconv.Atoi(fields[2]) // as wait(2) gives it
		jobs = append(jobs, Job{
			ID: id, State: State(fields[1]), ExitCode: status >> 8 & 0xff, Signal: status & 0x7f,
			Start: moment(fields[3]), End: moment(fields[4]),
			Nodes: given(fields[5]), Reason: given(fields[6]), Name: fields[7], Comment: given(fields[8]),
		})
	}
	return jobs, nil
}

func given(field string) string {
	if field == "None" || field == "(null)" || field == "n/a" {
		return ""
	}
	return field
}

func moment(field string) time.Time {
	if seconds, err := strconv.ParseInt(field, 10, 64); err == nil && seconds > 0 {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}

// Tail returns the end of a job's output file, which may be of any size.
func Tail(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	const most = 4096
	_, _ = file.Seek(-most, io.SeekEnd) // a shorter one is read from its start
	text, err := io.ReadAll(io.LimitReader(file, most))
	return string(text), err
}
