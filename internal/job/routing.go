package job

// The attributes that tie a routed job, the original, to its copy. Only the schedd sets them.
const (
	RoutedTo   = "RoutedToJobId"   // of the original, until the copy is gone or has given it its outcome
	RoutedFrom = "RoutedFromJobId" // of the copy
)

// The attributes in which an original remembers the routes that have failed it.
const (
	LastRoute          = "LastRouteName"
	RouteFailures      = "NumRouteFailures"
	RouteFailureReason = "RouteFailureReason"
	RouteRetryTime     = "RouteRetryTime" // it is not routed before this
)

// RouteWaitReason says what keeps the routes that would take a job from doing so. Only an explanation has it.
const RouteWaitReason = "RouteWaitReason"

// RouteRefusals says why no route would take a job as it is now. Only an explanation has it.
const RouteRefusals = "RouteRefusals"
