package config

import (
	"fmt"
	"testing"
)

func TestParseRelease(t *testing.T) {
	for text, want := range map[string]string{
		"NAME=\"Ubuntu\"\nVERSION_ID=\"24.04\"\nPRETTY_NAME=\"Ubuntu 24.04.1 LTS\"":                 "Ubuntu24 2404 Ubuntu 24.04.1 LTS",
		"NAME=\"Red Hat Enterprise Linux\"\nID=rhel\nVERSION_ID=9.4\nPRETTY_NAME='RHEL 9.4 (Plow)'": "RedHat9 904 RHEL 9.4",
		"": "LINUX0 0 LINUX",
	} {
		s := parseRelease(text)
		if got := fmt.Sprint(s.nameAndMajor(), " ", s.number(), " ", s.longName); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
