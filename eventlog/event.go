// Package eventlog writes and reads HTCondor's job event log, the file that a submit file names with "log".
//
// An [Event] is a job id, a time and a [Body]; [Event.Append] gives its text, and a [Format] its XML or JSON.
// A [Reader] cuts a log in any of the three forms, which may still be growing, into [Raw] events. These name
// their type and job, which is all that many programs need, and [Raw.Event] decodes the rest. A [Follower]
// does the same for a path: it follows rotation, resumes from a saved [Position], and reports what it missed.
//
// Every string in a body is written on one line: line breaks and NUL become spaces, and text past
// 8,191 bytes is cut. So no string can end an event or begin another.
package eventlog

import "time"

// An Event is one thing that happened to one job.
type Event struct {
	Cluster, Proc, Subproc int
	Time                   time.Time // written as the clock reads in its own location
	Body                   Body
}

// A Type is the number that starts an event. Logs also hold numbers that have no name here.
type Type int

// The types that have a body of their own in this package.
const (
	TypeSubmit           Type = 0
	TypeExecute          Type = 1
	TypeEvicted          Type = 4
	TypeTerminated       Type = 5
	TypeImageSize        Type = 6
	TypeShadowException  Type = 7
	TypeGeneric          Type = 8
	TypeAborted          Type = 9
	TypeSuspended        Type = 10
	TypeUnsuspended      Type = 11
	TypeHeld             Type = 12
	TypeReleased         Type = 13
	TypeNodeExecute      Type = 14
	TypeNodeTerminated   Type = 15
	TypePostScript       Type = 16
	TypeRemoteError      Type = 21
	TypeDisconnected     Type = 22
	TypeReconnected      Type = 23
	TypeReconnectFailed  Type = 24
	TypeGridResourceUp   Type = 25
	TypeGridResourceDown Type = 26
	TypeGridSubmit       Type = 27
	TypeInformation      Type = 28
	TypeClusterSubmit    Type = 35
	TypeClusterRemove    Type = 36
	TypeFactoryPaused    Type = 37
	TypeFactoryResumed   Type = 38
)

// A Body says what happened. It is a value of one of this package's types, such as [Submit], and not a pointer to one.
// A later version may give a type of its own to an event that is now an [Other].
type Body interface {
	Type() Type
	appendText(b []byte) []byte
}

// Submit says that the job entered the queue.
type Submit struct {
	Host string // the schedd's address, in angle brackets
	// The text does not label the notes, so UserNotes without Notes reads back as Notes.
	Notes, UserNotes string
	Attributes       []Property // of the job
}

// Execute says that a run began.
type Execute struct {
	Host       string // the startd's address, in angle brackets
	SlotName   string
	Properties []Property
}

// A Property is an attribute of a slot or a job. Its value is ClassAd text, so a string has its quotes.
type Property struct{ Name, Value string }

// Evicted says that a run ended and the job stays in the queue.
type Evicted struct {
	// Requeued means that the program ended by itself, as the next three fields tell, and is to run again.
	Requeued bool
	BySignal bool
	Code     int // the signal or the exit status
	CoreFile string

	Reason                   string
	Usage                    Usage
	BytesSent, BytesReceived int64 // by the job
	Resources                []Resource
}

// Terminated says that the job is complete.
type Terminated struct {
	BySignal bool
	Code     int // the signal or the exit status
	CoreFile string
	Ended    time.Time // when the program ended; zero leaves that line out

	RunUsage, TotalUsage               Usage
	RunBytesSent, RunBytesReceived     int64 // by the job
	TotalBytesSent, TotalBytesReceived int64
	Resources                          []Resource
}

// Usage is processor time. It is written in whole seconds.
type Usage struct{ User, System time.Duration }

// A Resource is a row of the table that ends a run. Its cells are text, and empty where nothing is known.
type Resource struct {
	Name                      string // with its unit: "Cpus", "Disk (KB)", "Memory (MB)", "TimeExecute (s)"
	Usage, Request, Allocated string // whole numbers, or with two decimals
	Assigned                  string // the devices, as a quoted string
}

// ImageSize reports the job's memory use. A negative MemoryMB or ResidentKB means unknown.
type ImageSize struct{ ImageKB, MemoryMB, ResidentKB int64 }

// ShadowException says that a run was lost through a fault of the system.
type ShadowException struct {
	Message                  string
	BytesSent, BytesReceived int64
}

// Generic is one line of text that a job or a program put in the log.
type Generic struct{ Info string }

// Aborted says that the job was removed.
type Aborted struct{ Reason string }

// Suspended says that the job's processes were stopped.
type Suspended struct{ Processes int }

// Unsuspended says that the processes of a [Suspended] job go on.
type Unsuspended struct{}

// Held says that the job was put on hold.
type Held struct {
	Reason        string
	Code, Subcode int
}

// Released says that the job's hold was lifted.
type Released struct{ Reason string }

// PostScript says that the POST script of a DAG's node has ended.
type PostScript struct {
	Node     string
	BySignal bool
	Code     int // the exit status, or the signal
}

// RemoteError reports a fault on the execute machine.
type RemoteError struct {
	Daemon, Host  string // such as "starter", and the slot's name
	Message       string
	Code, Subcode int  // of the hold that follows, if one does
	Warning       bool // the run goes on
}

// Disconnected says that the schedd lost touch with a run, which goes on.
type Disconnected struct{ Reason, StartdName, StartdAddr string }

// Reconnected says that the schedd is in touch with the run again.
type Reconnected struct{ StartdName, StartdAddr, StarterAddr string }

// ReconnectFailed says that a disconnected run was given up.
type ReconnectFailed struct{ Reason, StartdName string }

// Information lists attributes of the job, after another event. See [Format.Inform].
type Information struct{ Attributes []Property }

// ClusterSubmit says that a cluster entered the queue whose jobs are made later. Its event has a Proc of -1,
// as have those of [ClusterRemove], [FactoryPaused] and [FactoryResumed].
type ClusterSubmit Submit

// ClusterRemove says that the cluster of a [ClusterSubmit] left the queue.
type ClusterRemove struct {
	Jobs, Items int // how many jobs were made, and from how many rows of the queue statement
	Completion  Completion
	Notes       string
}

// A Completion tells how far the making of a cluster's jobs came. A negative one is the code of an error.
type Completion int

// The completions that are no errors.
const (
	ClusterIncomplete Completion = iota
	ClusterComplete
	ClusterPaused
)

// FactoryPaused says that no more jobs of the cluster are made for now.
type FactoryPaused struct {
	Reason              string
	PauseCode, HoldCode int
}

// FactoryResumed says that jobs of the cluster are made again.
type FactoryResumed struct{ Reason string }

// Other is an event of any other type, or one whose text is not understood.
type Other struct {
	Number Type
	// Text is all that follows the time, with "\n" after each line; of an ad, it lists the attributes. On writing,
	// a line that could be taken for the start or the end of an event is indented.
	Text string
}

// Type returns [TypeSubmit].
func (Submit) Type() Type { return TypeSubmit }

// Type returns [TypeExecute].
func (Execute) Type() Type { return TypeExecute }

// Type returns [TypeEvicted].
func (Evicted) Type() Type { return TypeEvicted }

// Type returns [TypeTerminated].
func (Terminated) Type() Type { return TypeTerminated }

// Type returns [TypeImageSize].
func (ImageSize) Type() Type { return TypeImageSize }

// Type returns [TypeShadowException].
func (ShadowException) Type() Type { return TypeShadowException }

// Type returns [TypeAborted].
func (Aborted) Type() Type { return TypeAborted }

// Type returns [TypeHeld].
func (Held) Type() Type { return TypeHeld }

// Type returns [TypeReleased].
func (Released) Type() Type { return TypeReleased }

// Type returns [TypeDisconnected].
func (Disconnected) Type() Type { return TypeDisconnected }

// Type returns [TypeReconnected].
func (Reconnected) Type() Type { return TypeReconnected }

// Type returns [TypeReconnectFailed].
func (ReconnectFailed) Type() Type { return TypeReconnectFailed }

// Type returns [TypeGeneric].
func (Generic) Type() Type { return TypeGeneric }

// Type returns [TypeSuspended].
func (Suspended) Type() Type { return TypeSuspended }

// Type returns [TypeUnsuspended].
func (Unsuspended) Type() Type { return TypeUnsuspended }

// Type returns [TypePostScript].
func (PostScript) Type() Type { return TypePostScript }

// Type returns [TypeRemoteError].
func (RemoteError) Type() Type { return TypeRemoteError }

// Type returns [TypeInformation].
func (Information) Type() Type { return TypeInformation }

// Type returns [TypeClusterSubmit].
func (ClusterSubmit) Type() Type { return TypeClusterSubmit }

// Type returns [TypeClusterRemove].
func (ClusterRemove) Type() Type { return TypeClusterRemove }

// Type returns [TypeFactoryPaused].
func (FactoryPaused) Type() Type { return TypeFactoryPaused }

// Type returns [TypeFactoryResumed].
func (FactoryResumed) Type() Type { return TypeFactoryResumed }

// Type returns the event's number.
func (o Other) Type() Type { return o.Number }
