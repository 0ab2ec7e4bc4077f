package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// Power is condor_power.
func Power(_ context.Context, call *cli.Call) error {
	var file query.File
	var mac, subnet string
	var verbose bool
	syntax := cli.Syntax{
		Summary:  "Send the packet that wakes a machine. With no -m, the machine's ad is read from a file or from standard input.",
		Operands: "[FILE]",
		Operand: func(word string) error {
			if file.Path != "" {
				return fmt.Errorf("unexpected argument %q; give one file", word)
			}
			file.Path = word
			return nil
		},
		Flags: []cli.Flag{
			{Name: "d|ebug", Help: "say what is sent", Set: cli.On(&verbose)},
			{Name: "i", Help: "read the ad from standard input", Set: func(cli.Use) error { file.Path = "-"; return nil }},
			{Name: "m|ac", Args: "ADDRESS", Help: "the machine's hardware address", Set: cli.Text(&mac)},
			{Name: "s|ubnet", Args: "SUBNET", Help: "with -m, its subnet: 10.1.2.0/24, 10.1.2.255, or the mask of one of this machine's", Set: cli.Text(&subnet)},
		},
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	var to []netip.Addr
	var err error
	switch {
	case mac != "" && file.Path != "":
		err = errors.New("give either -m or an ad")
	case mac != "":
		to, err = broadcastsFor(subnet)
	default:
		if subnet != "" {
			fmt.Fprintf(call.Stderr, "%s: -s has no effect without -m, since the ad gives the subnet\n", call.Name)
		}
		file.Path = cmp.Or(file.Path, "-")
		mac, to, err = readSleeper(call, file)
	}
	if err != nil {
		return err
	}
	hardware, err := power.ParseHardware(mac)
	for i := 0; i < len(to) && err == nil; i++ {
		if err = power.Wake(hardware, to[i]); err == nil && verbose {
			fmt.Fprintf(call.Stderr, "Sent the packet for %v to %v.\n", hardware, to[i])
		}
	}
	return err
}

func readSleeper(call *cli.Call, file query.File) (mac string, to []netip.Addr, _ error) {
	ads, err := file.Read(call.Stdin)
	if err != nil {
		return "", nil, err
	}
	if len(ads) == 0 || job.Of(ads[0]).Text(power.HardwareAddress) == "" {
		return "", nil, errors.New("there is no ad with a HardwareAddress; `condor_status -offline -long` prints those of sleeping machines")
	}
	ad := job.Of(ads[0])
	subnet, err := power.SubnetOf(power.HostOf(ad.Text("MyAddress")), ad.Text(power.SubnetMask))
	if err != nil {
		return "", nil, fmt.Errorf("the ad's MyAddress and SubnetMask: %w", err)
	}
	return ad.Text(power.HardwareAddress), []netip.Addr{power.Broadcast(subnet)}, nil
}

// broadcastsFor returns the addresses that a value of -s stands for.
func broadcastsFor(subnet string) (to []netip.Addr, _ error) {
	if prefix, err := netip.ParsePrefix(subnet); err == nil && prefix.Addr().Is4() {
		return []netip.Addr{power.Broadcast(prefix)}, nil
	}
	address, err := netip.ParseAddr(cmp.Or(subnet, "255.255.255.255"))
	if err != nil || !address.Is4() {
		return nil, fmt.Errorf("%q is not a subnet such as 10.1.2.0/24", subnet)
	}
	if masked, _ := power.SubnetOf(address, address.String()); !masked.IsValid() || masked.IsSingleIP() { // it is no mask
		return []netip.Addr{address}, nil
	}
	for _, own := range power.Attachments() {
		if own.Broadcasts() && power.MaskOf(own.Address) == subnet {
			to = append(to, power.Broadcast(own.Address))
		}
	}
	if to == nil {
		return nil, fmt.Errorf("this machine is on no subnet with the mask %s; give the subnet itself, such as 10.1.2.0/24", subnet)
	}
	return to, nil
}
