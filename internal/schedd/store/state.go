package store

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// The small fields of a job share a column, since binding a value costs more than storing it.
const (
	statusMask   = 1<<4 - 1
	latent       = 1 << 4
	firstRunFlag = 1 << 5
	enteredShift = 16
)

// runFlags lists a run's flags in the order of their bits.
func runFlags(r *queue.Run) [9]*bool {
	return [...]*bool{&r.Started, &r.Disconnected, &r.Logged, &r.Frozen, &r.Vacating, &r.Abruptly, &r.ByPolicy, &r.Edited, &r.AlsoByUser}
}

func encodeState(r queue.Record) int64 {
	state := r.Job.Entered<<enteredShift | int64(r.Job.Status)
	for i, set := range runFlags(&r.Run) {
		if *set {
			state |= firstRunFlag << i
		}
	}
	return state
}

func decodeRecord(cluster *queue.Cluster, key, state int64, own, worker string) queue.Record {
	run := queue.Run{Worker: worker}
	for i, set := range runFlags(&run) {
		*set = state&(firstRunFlag<<i) != 0
	}
	return queue.Record{Job: queue.RestoreJob(cluster, job.FromKey(key).Proc, job.Status(state&statusMask), state>>enteredShift, job.Packed(own)), Run: run}
}
