package slots

import (
	"testing"
	"time"
)

func TestRoutineUpdatesSlowDownAndRecover(t *testing.T) {
	var pace Pace
	now, sent := time.Unix(1000, 0), 0
	for end := now.Add(100 * steadyPace); now.Before(end); sent++ {
		delay := pace.Delay(now)
		if delay > steadyPace || sent < routineBurst && delay != routineDelay {
			t.Fatalf("update %d waits %v", sent, delay)
		}
		now = now.Add(delay)
	}
	if sent > 100+routineBurst+1 {
		t.Errorf("%d updates were sent in the time of 100", sent)
	}
	if delay := pace.Delay(now.Add(steadyPace)); delay != routineDelay {
		t.Errorf("after a rest an update waits %v", delay)
	}
}
