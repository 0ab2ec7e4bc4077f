package power

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestTheValuesOfHibernate(t *testing.T) {
	for want, values := range map[State]string{
		Awake: `"NONE" "0" 0 false`, Standby: `"s1" "Standby" "SLEEP" 1`, 2: `"S2" 2`, RAM: `"ram" "MEM" "SUSPEND" "3" 3`,
		Disk: `"DISK" "HIBERNATE" "S4"`, Off: `"SHUTDOWN" "off" 5`,
	} {
		for value := range strings.FieldsSeq(values) {
			if got, known := StateOf(classad.Eval(classad.MustParse(value), nil)); got != want || !known {
				t.Errorf("%s is %v, %v; want %v", value, got, known, want)
			}
		}
	}
	for value := range strings.FieldsSeq(`"" "S" "S6" "nap" 6 -1 3.5 true undefined error {3}`) {
		if got, known := StateOf(classad.Eval(classad.MustParse(value), nil)); got != Awake || known {
			t.Errorf("%s is taken for %v", value, got)
		}
	}
	if got := ParseStates("disk, S3,RAM NONE nap").String(); got != "S3,S4" {
		t.Errorf("the list is read as %s", got)
	}
}

func FuzzABroadcastIsTheLastAddressOfTheMachinesSubnet(f *testing.F) {
	for _, mask := range []string{"255.255.255.0", "255.255.240.0", "255.255.255.255", "0.0.0.0", "255.0.255.0", "ffff::", "::ffff:255.255.255.0", ""} {
		f.Add("<10.1.2.3:9618?alias=a>", mask)
		f.Add("<[::1]:0>", mask)
		f.Add("", mask)
	}
	f.Fuzz(func(t *testing.T, myAddress, mask string) {
		host := HostOf(myAddress)
		subnet, err := SubnetOf(host, mask)
		if err != nil {
			return
		}
		if last := Broadcast(subnet); !subnet.Contains(host) || !subnet.Contains(last) || subnet.Contains(last.Next()) || MaskOf(subnet) != mask || HostOf(MyAddress(host)) != host {
			t.Errorf("%v with %s is in %v, which ends at %v", host, mask, subnet, last)
		}
	})
}

func TestSubnetOf(t *testing.T) {
	if subnet, err := SubnetOf(HostOf("<10.1.18.3:0>"), "255.255.240.0"); err != nil || Broadcast(subnet) != netip.MustParseAddr("10.1.31.255") {
		t.Errorf("got %v, %v", subnet, err)
	}
}
