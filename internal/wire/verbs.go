package wire

// What a tool may ask of any daemon.
const (
	VerbConfig   = "config"   // its configuration, as [config.Config.Portrait] gives it
	VerbFetchLog = "fetchlog" // a part of a log
	VerbMetrics  = "metrics"  // in Prometheus's text format
	VerbProfile  = "profile"  // of itself, in pprof's format, as the argument "kind" says
)

// The kinds of profile. That of the processor covers the time since a command with [ProfileBegin].
const (
	ProfileBegin      = "begin"
	ProfileProcessor  = "cpu"
	ProfileHeap       = "heap"
	ProfileGoroutines = "goroutine"
)

// What it may ask of a master. The argument "daemon" narrows the first three to one role of DAEMON_LIST.
const (
	VerbOn          = "on"
	VerbOff         = "off"
	VerbRestart     = "restart"
	VerbReconfigure = "reconfigure"
	VerbReadiness   = "readiness" // an ad of its daemons' states
)

// VerbNegotiate tells the manager whether to make matches, by the argument "negotiator": [VerbOn] or [VerbOff].
const VerbNegotiate = "negotiate"

// VerbRollCall is for any daemon. None handles it, since a refusal shows as well that the daemon can be reached.
const VerbRollCall = "roll-call"

// VerbOpen has the manager or a schedd open its port, if only to this machine. The result is its address.
const VerbOpen = "open"

// What it may ask of a schedd, and of a startd.
const (
	VerbReschedule = "reschedule"
	VerbWho        = "who"     // its busy slots' ads, or as the argument "show" says, with a blank line after each
	VerbHistory    = "history" // a startd's latest runs, as a history file; or a note, if it has such a file to be fetched
)

// The values of MyType, and the word for every type.
const (
	MachineAd    = "Machine"
	MasterAd     = "DaemonMaster"
	ScheddAd     = "Scheduler"
	StartdAd     = "StartD"
	SubmitterAd  = "Submitter"
	CollectorAd  = "Collector"
	NegotiatorAd = "Negotiator"
	AccountingAd = "Accounting"
	GenericAds   = "Generic"
	AnyAds       = "Any"
)
