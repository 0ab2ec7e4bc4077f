package container

import (
	"strings"
	"testing"
)

func TestAnImageWithoutDevIsToldToMakeIt(t *testing.T) {
	const apptainerSaid = "container creation failed: while mounting /var/apptainer/mnt/session/dev: destination /dev doesn't exist in container"
	if err := (&Request{Input: "img"}).Unusable(apptainerSaid); !strings.Contains(err.Error(), "needs a directory named dev") {
		t.Error(err)
	}
}
