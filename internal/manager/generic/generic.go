// Package generic keeps the ads that users publish with condor_advertise. It touches no disk, clock or network.
package generic

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The limits on one ad, and on all that one user has published.
const (
	MaxAdBytes   = 1 << 20
	MaxUserAds   = 10_000
	MaxUserBytes = 32 << 20

	longestLifetime = 10 * 365 * 24 * time.Hour
)

var reserved = []string{
	wire.MachineAd, wire.MasterAd, wire.ScheddAd, wire.StartdAd, wire.SubmitterAd, wire.CollectorAd, wire.NegotiatorAd, wire.AccountingAd,
	wire.AnyAds, "Slot", "StartDaemon", "Job", "Query",
}

func isReserved(kind string) bool {
	return slices.ContainsFunc(reserved, func(name string) bool { return strings.EqualFold(name, kind) })
}

// An Ad is one that has been published. It never changes.
type Ad struct {
	Type, Name string
	Owner      string
	Packed     job.Packed
	expires    time.Time
}

type key struct{ kind, name string }

func (ad *Ad) key() key { return key{strings.ToLower(ad.Type), strings.ToLower(ad.Name)} }

func (ad *Ad) is(kind string) bool {
	return strings.EqualFold(kind, ad.Type) || strings.EqualFold(kind, wire.AnyAds)
}

// Read checks an ad that a user wants published. It lasts for its own ClassAdLifetime, or else for the one given.
func Read(now time.Time, owner string, text job.Packed, lifetime time.Duration) (*Ad, error) {
	if len(text) > MaxAdBytes {
		return nil, errors.New("it is past the limit of 1 MiB")
	}
	parsed, err := text.Unpack(nil)
	if err != nil {
		return nil, err
	}
	has := job.Of(parsed).At(now)
	ad := &Ad{Type: cmp.Or(has.Text("MyType"), wire.GenericAds), Name: has.Text("Name"), Owner: owner}
	switch {
	case ad.Name == "":
		return nil, errors.New("it needs a Name that is a string")
	case isReserved(ad.Type):
		return nil, fmt.Errorf("only the pool's own daemons make ads whose MyType is %q; choose another", ad.Type)
	}
	if seconds, ok := has.Value("ClassAdLifetime").AsInt(); ok {
		lifetime = time.Duration(min(max(seconds, 0), int64(longestLifetime/time.Second))) * time.Second
	}
	var fixed job.Changes // as constants, so that they cannot turn into something else
	fixed.Text("MyType", ad.Type)
	fixed.Text("Name", ad.Name)
	fixed.Text("AuthenticatedIdentity", owner)
	fixed.Int("LastHeardFrom", now.Unix())
	ad.Packed, ad.expires = text.With(&fixed), now.Add(lifetime)
	return ad, nil
}

// A Store's zero value is empty and ready.
type Store struct{ ads map[key]*Ad }

func (s *Store) expire(now time.Time) {
	maps.DeleteFunc(s.ads, func(_ key, ad *Ad) bool { return !now.Before(ad.expires) })
}

// Put adds or replaces one user's ads: all of them, or after an error none.
func (s *Store) Put(now time.Time, ads []*Ad) error {
	s.expire(now)
	fresh := map[key]*Ad{}
	for _, ad := range ads {
		if earlier := s.ads[ad.key()]; earlier != nil && earlier.Owner != ad.Owner {
			return fmt.Errorf("the %.80s ad named %.80s is that of %s; choose another Name", ad.Type, ad.Name, earlier.Owner)
		}
		fresh[ad.key()] = ad
	}
	count, size := len(fresh), 0
	for _, ad := range fresh {
		size += len(ad.Packed)
	}
	for key, ad := range s.ads {
		if len(ads) > 0 && ad.Owner == ads[0].Owner && fresh[key] == nil {
			count, size = count+1, size+len(ad.Packed)
		}
	}
	if count > MaxUserAds || size > MaxUserBytes {
		return fmt.Errorf("one user may have at most %d ads, of %d MiB in all; invalidate some", MaxUserAds, MaxUserBytes>>20)
	}
	if s.ads == nil {
		s.ads = map[key]*Ad{}
	}
	maps.Copy(s.ads, fresh)
	return nil
}

// List returns the ads of a type, by type and name. Any stands for every type.
func (s *Store) List(now time.Time, kind string) (ads []*Ad) {
	s.expire(now)
	for _, ad := range s.ads {
		if ad.is(kind) {
			ads = append(ads, ad)
		}
	}
	slices.SortFunc(ads, func(a, b *Ad) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name)) })
	return ads
}

// Remove drops an ad that List returned, unless it has been replaced since.
func (s *Store) Remove(ad *Ad) {
	if s.ads[ad.key()] == ad {
		delete(s.ads, ad.key())
	}
}
