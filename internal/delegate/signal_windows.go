package delegate

import (
	"context"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Signal asks the job to end, through a new delegate that joins its console. A daemon there would be at the job's mercy.
// SIGHUP, which asks a program to read its configuration again, has no counterpart here.
func (l Launched) Signal(signal syscall.Signal) {
	if l.Deliver(signal) || signal == syscall.SIGHUP {
		return
	}
	go func() {
		d, err := start(l.reaper, l.user, filesRole)
		if err != nil {
			return // the kill that follows needs no delegate
		}
		defer d.dismiss()
		request := &wire.Knock{Leader: int64(l.Pid), Signal: int32(signal)}
		for _, pid := range process.Session(l.Pid) {
			request.Members = append(request.Members, int64(pid))
		}
		ctx, cancel := context.WithTimeout(context.Background(), sendPatience)
		defer cancel()
		if len(request.Members) > 0 {
			_, _ = d.do(ctx, Call{Task: &wire.Task{Task: &wire.Task_Knock{Knock: request}}})
		}
	}()
}

func knock(request *wire.Knock) error {
	members := make([]int, len(request.Members))
	for i, pid := range request.Members {
		members[i] = int(pid)
	}
	return process.Knock(int(request.Leader), members, syscall.Signal(request.Signal))
}
