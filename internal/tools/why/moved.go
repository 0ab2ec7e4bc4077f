package why

import "github.com/kuntur-htc/kuntur/internal/why/ask"

// Asker is [ask.Asker].
type Asker = ask.Asker

// These are package ask's, for `kuntur run`.
var (
	NewAsker  = ask.NewAsker
	NamesDAG  = ask.NamesDAG
	QueuedDAG = ask.QueuedDAG
)
