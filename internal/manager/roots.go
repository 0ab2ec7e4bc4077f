package manager

import (
	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// describe takes a machine's ad, and how each of its static and partitionable slots would differ from it with no claims.
func (m *manager) describe(mc *machine, packed job.Packed, differences []string) error {
	ad, err := packed.Unpack(nil)
	if err != nil {
		return invalid("the machine's ad: %v", err)
	}
	if len(differences) > maxSlots {
		return invalid("a machine may have at most %d slots", maxSlots)
	}
	if mc.roots != nil && len(mc.roots) != max(len(differences), 1) {
		return invalid("a machine keeps its static and partitionable slots for as long as it is connected")
	}
	mentions, roots := match.FollowAll(ad), make([]*classad.Ad, max(len(differences), 1))
	roots[0] = ad
	for i, own := range differences {
		if roots[i], err = job.Packed(own).Unpack(ad); err != nil {
			return invalid("the ad of slot %d: %v", i+1, err)
		}
		more := match.FollowOwn(roots[i])
		mentions.Target.Add(more.Target)
		mentions.Volatile = mentions.Volatile || more.Volatile
	}
	mc.packed, mc.ad, mc.roots, mc.volatile = packed, ad, roots, mentions.Volatile
	m.signify(mentions.Target)
	return nil
}
