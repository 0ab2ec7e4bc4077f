package service

import (
	"fmt"
	"testing"

	"golang.org/x/sys/windows"
)

func TestADirectoryThatAUserCouldFillIsRefused(t *testing.T) {
	const installer, other = "S-1-5-21-1-2-3-500", "S-1-5-21-1-2-3-1001"
	sid, err := windows.StringToSid(installer)
	if err != nil {
		t.Fatal(err)
	}
	for rights, want := range map[string]string{
		private:  "<nil>",
		listable: "<nil>",
		readable: "<nil>",
		"O:" + installer + "D:(D;;GA;;;BU)(A;;GA;;;" + installer + ")": "<nil>",
		"O:" + other + "D:P(A;;FA;;;BA)":                               "is not an administrator's",
		readable + "(A;CI;0x116;;;BU)":                                 "S-1-5-32-545 may write there", // as ProgramData has it
		private + "(A;;WD;;;" + other + ")":                            other + " may write there",
		"O:BA":                                                         "is open to everyone",
	} {
		descriptor, err := windows.SecurityDescriptorFromString(rights)
		if err != nil {
			t.Fatal(rights, err)
		}
		if got := fmt.Sprint(checkWriters(descriptor, sid)); got != want {
			t.Errorf("%s: got %s, want %s", rights, got, want)
		}
	}
}
