package wire

// What a tool may ask of a startd about its jobs. The argument "haste" is one of the three below.
const (
	// VerbDrain also takes "reason", "check", "start" and "then". Its result is the startd's address, a blank and the request's id.
	VerbDrain       = "drain"
	VerbCancelDrain = "cancel-drain" // any, or the one with the argument "id"
	// VerbVacate is for the slot that the command names, which is then its result, or else for all. "check" narrows that.
	VerbVacate = "vacate"
)

// How much time jobs get.
const (
	HasteGraceful = "graceful"
	HasteQuick    = "quick"
	HasteFast     = "fast"
)

// What may follow a drain.
const (
	ThenResume      = "resume"
	ThenReconfigure = "reconfig"
	ThenRestart     = "restart"
	ThenExit        = "exit"
)
