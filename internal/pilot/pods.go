package pilot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
)

// An item is what matters here of a Job or a pod.
type item struct {
	Kind     string
	Metadata struct {
		Name, UID, CreationTimestamp string
		Labels, Annotations          map[string]string
	}
	Status struct {
		cause
		Phase      string
		Conditions []struct {
			cause
			Type, Status string
		}
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
}

type containerStatus struct {
	Name  string
	State struct {
		Waiting    *cause
		Running    *struct{}
		Terminated *struct {
			cause
			ExitCode int
		}
	}
}

type cause struct{ Reason, Message string }

func (c cause) String() string {
	return strings.Trim(c.Reason+": "+lastWords(c.Message), ": ")
}

// hopeless reports whether a container that waits for a reason would do so until someone mends it.
func (c *cause) hopeless() bool {
	return c != nil && slices.Contains([]string{"ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError", "CreateContainerError"}, c.Reason)
}

// pilotsOf reads Jobs and their pods. A pod whose Job was deleted is a pilot until it has gone too.
func pilotsOf(items []item) (pilots []plan.Pilot) {
	slices.SortStableFunc(items, func(a, b item) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Metadata.CreationTimestamp, b.Metadata.CreationTimestamp))
	})
	at := map[string]int{}
	for _, each := range items {
		name := each.Metadata.Labels[pilotLabel]
		if _, known := at[name]; !known {
			at[name], pilots = len(pilots), append(pilots, plan.Pilot{Name: name, Phase: plan.Queued})
		}
		if pilot := &pilots[at[name]]; each.Kind == "Job" {
			each.readJob(pilot)
		} else {
			each.readPod(pilot)
		}
	}
	return pilots
}

func (it item) readJob(pilot *plan.Pilot) {
	pilot.Size, pilot.Stranded = sizeOf(it.Metadata.Annotations[sizeAnnotation]), it.Metadata.Labels[wholeLabel] == ""
	pilot.Reason = "its Job has no pod yet"
	for _, c := range it.Status.Conditions {
		if c.Type == "Complete" && c.Status == "True" {
			pilot.Phase, pilot.Reason = plan.Ended, ""
		} else if c.Type == "Failed" && c.Status == "True" {
			pilot.Phase, pilot.Reason = plan.Ended, "its Job failed: "+c.String()
		}
	}
}

func (it item) readPod(pilot *plan.Pilot) {
	if it.Status.Phase == "Failed" {
		pilot.Phase, pilot.Reason = plan.Ended, strings.TrimSuffix("its pod failed: "+it.Status.String(), ": ")
	} else if pilot.Phase == plan.Queued {
		pilot.Reason = ""
	}
	for _, c := range it.Status.Conditions {
		if c.Type == "PodScheduled" && c.Status == "False" && pilot.Phase == plan.Queued {
			pilot.Reason = c.String()
		}
	}
	for _, c := range slices.Concat(it.Status.InitContainerStatuses, it.Status.ContainerStatuses) {
		switch end, ours := c.State.Terminated, c.Name == containerName; {
		case c.State.Waiting.hopeless():
			pilot.Phase, pilot.Reason = plan.Ended, "its pod cannot start: "+c.State.Waiting.String()
		case end != nil && end.ExitCode != 0 && (ours || it.Status.Phase == "Failed"):
			pilot.Phase, pilot.Reason = plan.Ended, fmt.Sprintf("its container %s exited with status %d: %s", c.Name, end.ExitCode, cmp.Or(it.Status.cause, end.cause))
			// That reason is given for a node that cannot be asked.
			pilot.Dead = pilot.Dead || ours && end.Reason != "ContainerStatusUnknown"
		case !ours:
		case end != nil:
			pilot.Phase, pilot.Reason, pilot.Dead = plan.Ended, "", true
		case c.State.Running != nil && pilot.Phase == plan.Queued:
			pilot.Phase = plan.Started
		case c.State.Waiting != nil && pilot.Phase == plan.Queued:
			pilot.Reason = c.State.Waiting.String()
		}
	}
}
