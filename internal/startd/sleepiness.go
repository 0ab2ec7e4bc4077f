package startd

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/startd/sleep"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// sleepSettings is what the configuration says of sleeping.
type sleepSettings struct {
	wishes              []*classad.Ad // by SlotID less one, each with its Hibernate
	interval, minUptime time.Duration // the first is 0 for a machine that never sleeps
	unhibernate         *classad.Expr
	plugin              []string // with its arguments, or nil
	method              string
	override            bool
	needed              string // as what the pool cannot do without this machine, or ""
}

func (k *knobs) sleepSettings(roots []slots.Slot) sleepSettings {
	p := sleepSettings{
		interval: config.Read(k, k.Seconds, "HIBERNATE_CHECK_INTERVAL"), minUptime: config.Read(k, k.Seconds, "HIBERNATE_MIN_UPTIME"),
		method: k.Get("LINUX_HIBERNATION_METHOD"), override: config.Read(k, k.Bool, "HIBERNATION_OVERRIDE_WOL"),
	}
	k.blame("LINUX_HIBERNATION_METHOD", checkMethod(p.method))
	args, err := words.SplitArguments(k.Get("HIBERNATION_PLUGIN_ARGS"))
	k.blame("HIBERNATION_PLUGIN_ARGS", err)
	if path := k.absolutePath("HIBERNATION_PLUGIN"); path != "" {
		p.plugin = append([]string{path}, args...)
	}
	wishful := false
	for _, slot := range roots {
		wish := classad.NewAd()
		if expr := config.Read(k, k.Expr, k.forSlot(slot, "HIBERNATE")); expr != nil {
			wish.Set("Hibernate", expr)
			wishful = true
		}
		p.wishes = append(p.wishes, wish)
	}
	if !wishful {
		return sleepSettings{}
	}
	if p.unhibernate = config.Read(k, k.Expr, "UNHIBERNATE"); layout.Runs(k.Config, layout.Manager) {
		p.needed = "the pool's manager"
	} else if layout.Runs(k.Config, layout.Schedd) {
		p.needed = "an access point"
	}
	return p
}

// assess returns what a machine's ad says of its sleeping, and what rules that out.
func (p *sleepSettings) assess(means *means, via adapter) (job.Packed, sleep.Problem) {
	var hindrance sleep.Problem
	switch {
	case p.needed != "":
		hindrance = sleep.Problem{Cause: "it is " + p.needed, Remedy: "set HIBERNATE only on workers"}
	case p.interval <= 0:
		hindrance = sleep.Problem{Cause: "HIBERNATE_CHECK_INTERVAL is 0, so HIBERNATE is never evaluated", Remedy: "set it to 300"}
	case means.problem != nil:
		hindrance = sleep.Problem{Cause: fmt.Sprintf("%.500v", means.problem), Remedy: "mend that, or set HIBERNATION_PLUGIN to a program that can"}
	case p.override:
	case !via.supported:
		hindrance = sleep.Problem{
			Cause:  cmp.Or(via.name, "its network adapter") + " is not known to support Wake-on-LAN",
			Remedy: "if the machine can be woken all the same, set HIBERNATION_OVERRIDE_WOL = true",
		}
	case !via.enabled:
		hindrance = sleep.Problem{Cause: "Wake-on-LAN is turned off on " + via.name, Remedy: "run `ethtool -s " + via.name + " wol g` at each boot"}
	}
	var ad job.Changes
	if via.hardware != "" {
		ad.Text(power.HardwareAddress, via.hardware)
		ad.Text(power.SubnetMask, via.mask)
	}
	ad.Bool("IsWakeOnLanSupported", via.supported)
	ad.Bool("IsWakeOnLanEnabled", via.enabled)
	ad.Bool("IsWakeEnabled", via.enabled)
	ad.Bool("IsWakeAble", via.supported && via.enabled)
	ad.Bool(power.CanHibernate, hindrance.Cause == "")
	ad.Text(power.SupportedStates, means.states.String())
	ad.Text("HibernationMethod", cmp.Or(means.name, "NONE"))
	ad.Text(power.SleepsIn, power.Awake.String())
	ad.Int("HibernationLevel", 0)
	return ad.Packed(), hindrance
}

// An adapter is a network interface, and whether a magic packet to it wakes the machine.
type adapter struct {
	name, hardware, mask string
	supported, enabled   bool
}

func findAdapter(address netip.Addr) (found adapter) {
	for _, own := range power.Attachments() {
		if own.Address.Addr() == address {
			found = adapter{name: own.Name, hardware: own.HardwareAddr.String(), mask: power.MaskOf(own.Address)}
			found.supported, found.enabled = wakeOnLAN(own.Name)
		}
	}
	return found
}
