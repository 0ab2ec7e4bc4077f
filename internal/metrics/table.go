package metrics

// Those of every daemon. The ones that Prometheus's own libraries give have the same names here.
var (
	Build       = gauge("kuntur_build_info", "Always 1; the label has Kuntur's version.", "version")
	StartTime   = gauge("process_start_time_seconds", "When the daemon started, since 1970.")
	CPU         = tally("process_cpu_seconds_total", "Processor time that the daemon has used.")
	Resident    = gauge("process_resident_memory_bytes", "The daemon's resident memory, on Linux.")
	Descriptors = gauge("process_open_fds", "Files and connections that the daemon has open, on Linux.")
	Goroutines  = gauge("go_goroutines", "Goroutines that the daemon has.")
)

// The master's.
var (
	ChildUp  = gauge("kuntur_master_child_up", "1 if a daemon that should run is serving, and 0 if not.", "child", "manager", "schedd", "startd", "starter")
	Restarts = counter("kuntur_master_restarts_total", "Times that a daemon ended unasked, or failed to start.", "child", "manager", "schedd", "startd", "starter")
)

// The manager's.
var (
	Leader    = gauge("kuntur_manager_leader", "1 for the manager that leads, and 0 for a standby.")
	Machines  = gauge("kuntur_manager_machines", "Execute machines in the pool.", "state", "awake", "asleep")
	Schedds   = gauge("kuntur_manager_schedds", "Schedds that are connected, with those that flock here.")
	Slots     = gauge("kuntur_manager_slots", "Slots of the machines that are awake, by their State.", "state", "unclaimed", "claimed", "preempting", "owner", "drained")
	PoolCores = gauge("kuntur_manager_cores", "Cores in those slots.", "state", "unclaimed", "claimed", "preempting", "owner", "drained")
	Matches   = counter("kuntur_manager_matches_total", "Claims granted. One claim may run many jobs.")
	Cycles    = histogram("kuntur_manager_negotiation_duration_seconds", "How long a round of matching took, when any job was waiting.")
)

// The schedd's.
var (
	Jobs          = gauge("kuntur_schedd_jobs", "Jobs in the queue, without those that a late cluster has yet to make.", "state", "idle", "running", "held", "suspended", "completed", "removed")
	JobsSubmitted = counter("kuntur_schedd_jobs_submitted_total", "Jobs accepted.")
	JobsStarted   = counter("kuntur_schedd_jobs_started_total", "Runs begun; a job that is run again counts again.")
	JobsFinished  = counter("kuntur_schedd_jobs_finished_total", "Jobs that exited with 0, ended otherwise, or were removed.", "outcome", "done", "failed", "removed")
	JobsHeld      = counter("kuntur_schedd_jobs_held_total", "Times that a job in the queue was put on hold.")
	JobsEvicted   = counter("kuntur_schedd_jobs_evicted_total", "Runs that were cut short, or whose job is to be tried again.")
	Transferred   = counter("kuntur_schedd_transfer_bytes_total", "Bytes of jobs' files, counted when a run completes or is evicted.", "direction", "input", "output")
	Commits       = histogram("kuntur_schedd_commit_duration_seconds", "How long it took to write and sync one commit of the queue.")
	QueueWritable = gauge("kuntur_schedd_queue_writable", "0 while commits fail, as on a full disk, and otherwise 1.")
	QueueSize     = gauge("kuntur_schedd_database_bytes", "The size of the queue and the history on disk.")
	Refusals      = counter("kuntur_schedd_busy_refusals_total", "Calls that were told to wait, since the schedd was busy or its queue full.")
	Outbox        = gauge("kuntur_schedd_outbox_entries", "Batches of events, history records and mails that wait to be delivered.")
	BlockedLogs   = gauge("kuntur_schedd_blocked_logs", "Logs that cannot be written at present.")
)

// The startd's.
var (
	Cores        = gauge("kuntur_startd_cores", "The machine's cores for jobs.", "state", "claimed", "unclaimed")
	Memory       = gauge("kuntur_startd_memory_bytes", "The machine's memory for jobs.", "state", "claimed", "unclaimed")
	Scratch      = gauge("kuntur_startd_scratch_bytes", "Room for jobs' scratch directories, as last advertised.")
	Runs         = gauge("kuntur_startd_runs", "Jobs that are here now, running or moving their files.")
	RunsFinished = counter("kuntur_startd_runs_finished_total", "Runs that exited with 0, ended otherwise, could not start or move their files, or were stopped.", "outcome", "done", "failed", "broken", "stopped")
)
