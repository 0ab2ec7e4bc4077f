package manager

import (
	"net/netip"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/rooster"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const maxSleeperBytes = 1 << 20

// subnets returns those of the manager's own machine.
func subnets() (own []netip.Prefix) {
	for _, attachment := range power.Attachments() {
		if attachment.Broadcasts() {
			own = append(own, attachment.Address)
		}
	}
	return own
}

// vetSleeper refuses a machine that could not be woken. In the ad of one that could, the addresses become those that the
// manager goes by, since a site's command may pass them on.
func (m *manager) vetSleeper(record rooster.Record) (*rooster.Machine, error) {
	settings, ad := m.dormitory.settings.Load(), job.Of(job.Packed(record.Shared))
	if hardware, err := power.ParseHardware(ad.Text(power.HardwareAddress)); err == nil {
		record.Hardware = hardware.String()
	}
	subnet, err := settings.SubnetOf(record, subnets())
	if err != nil && len(settings.Command) == 0 {
		return nil, status.Errorf(codes.FailedPrecondition, "%s could not be woken: %v", record.Name, err)
	}
	var fixed job.Changes
	fixed.Bool(power.Offline, true)
	fixed.Text("MyAddress", power.MyAddress(record.Address))
	fixed.Text(power.HardwareAddress, record.Hardware)
	if err == nil {
		fixed.Text(power.SubnetMask, power.MaskOf(subnet))
	} else if claimed, err := power.SubnetOf(record.Address, ad.Text(power.SubnetMask)); err == nil && claimed.Bits() >= 16 {
		fixed.Text(power.SubnetMask, power.MaskOf(claimed))
	} else {
		fixed.Text(power.SubnetMask, "255.255.255.255")
	}
	record.Shared, record.Since = []byte(job.Packed(record.Shared).With(&fixed)), time.Now()
	size := len(record.Shared)
	for i, own := range record.Slots {
		record.Slots[i] = []byte(job.Packed(own).Filter(func(name string) bool {
			_, overruled := fixed.Packed().Text(name)
			return !overruled
		}))
		size += len(own)
	}
	if size > maxSleeperBytes {
		return nil, invalid("the offline ads of %s are past the limit of 1 MiB", record.Name)
	}
	parsed, err := rooster.Parse(record)
	if err != nil {
		return nil, invalid("the offline ad of %s: %v", record.Name, err)
	}
	return parsed, nil
}

// retire takes a machine out of the matching, and tells it once it is on record as offline.
func (m *manager) retire(mc *machine, from netip.Addr, notes job.Packed) error {
	if err := wire.CheckAds(mc.member, mc.name, string(notes)); err != nil {
		return err
	}
	if mc.member == nil {
		return refuse("the manager's own machine does not sleep")
	}
	record := rooster.Record{
		Name: mc.name, Member: mc.member.ID, Serves: mc.member.Serves, Shared: []byte(mc.packed.With(notes.Changes())),
		Address: from.Unmap(), Direct: from.Unmap() == power.HostOf(job.Of(notes).Text("MyAddress")),
	}
	for _, s := range mc.slots {
		if s.user != "" {
			return invalid("a machine with a claim does not sleep")
		}
	}
	for _, root := range mc.roots {
		if root.vacant != nil {
			record.Slots = append(record.Slots, []byte(root.vacant.own))
		}
	}
	parsed, err := m.vetSleeper(record)
	if err != nil {
		m.logger.Warn("a machine may not sleep", "why", status.Convert(err).Message())
		return err
	}
	m.mu.Lock()
	if m.machines[mc.name] != mc || len(m.members[record.Member]) > 1 {
		m.mu.Unlock()
		return refuse("another startd runs on %s", mc.member.Name)
	}
	m.leave(mc)
	m.lodge(parsed)
	m.mu.Unlock()
	if err := m.saveSleepers(); err != nil {
		return err // it stays awake, and so joins again
	}
	m.logger.Info("a machine is going to sleep", "machine", mc.name, "state", job.Of(notes).Text(power.SleepsIn))
	mc.orders.Put(&wire.MachineOrder{Order: &wire.MachineOrder_Sleep{Sleep: &wire.Empty{}}})
	return nil
}
