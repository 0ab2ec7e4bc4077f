package job

// Status is the value of the JobStatus attribute.
type Status uint8

// The numbers are HTCondor's.
const (
	Idle Status = iota + 1
	Running
	Removed
	Completed
	Held
	TransferringOutput
	Suspended
)

// Ended reports whether a job in this state will never run again.
func (s Status) Ended() bool { return s == Removed || s == Completed }

// Active reports whether a job in this state has a run that is wanted.
func (s Status) Active() bool { return s == Running || s == Suspended }

// Counts holds a number of jobs for each [Status].
type Counts [Suspended + 1]int

// Total returns the number of jobs in any state.
func (c Counts) Total() (total int) {
	for _, count := range c {
		total += count
	}
	return total
}

// Add adds more jobs.
func (c *Counts) Add(more Counts) {
	for status, count := range more {
		c[status] += count
	}
}

// The values of JobUniverse that run.
const (
	Vanilla   = 5
	Scheduler = 7
	Grid      = 9
	Java      = 10
	Local     = 12
)
