package userprio

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// The legacy form is one ad, in which each attribute of the Nth account ends in N.

// general reports whether an attribute is about the pool, and so has no number.
func general(name string) bool {
	return name == "LastUpdate" || strings.HasPrefix(name, "ConcurrencyLimit_")
}

func fold(ads []*classad.Ad) *classad.Ad {
	all := classad.NewAd()
	all.SetValue("NumSubmittors", classad.Int(int64(len(ads))))
	for i, ad := range ads {
		for name, expr := range ad.All() {
			if general(name) {
				all.Set(name, expr)
			} else if !slices.Contains([]string{"MyType", "NegotiatorName", "LastHeardFrom"}, name) {
				all.Set(name+strconv.Itoa(i+1), expr)
			}
		}
	}
	return all
}

// unfold leaves ads of the other form as they are.
func unfold(ads []*classad.Ad) []*classad.Ad {
	if len(ads) != 1 || ads[0].Get("NumSubmittors") == nil {
		return ads
	}
	shared, byNumber := classad.NewAd(), map[string]*classad.Ad{}
	var accounts []*classad.Ad
	for name, expr := range ads[0].All() {
		stem := strings.TrimRight(name, "0123456789")
		if general(name) || stem == name {
			shared.Set(name, expr)
			continue
		}
		number := name[len(stem):]
		if byNumber[number] == nil {
			byNumber[number] = shared.Child()
			accounts = append(accounts, byNumber[number])
		}
		byNumber[number].Set(stem, expr)
	}
	return accounts
}
