package access

import (
	"cmp"
	"context"
	"errors"
	"net/netip"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Vouch describes a caller to the daemon that their command is for, which is on this machine or not.
func (g *Guard) Vouch(caller Caller, thisMachine bool) *wire.Sender {
	sender := &wire.Sender{User: caller.User, Limits: caller.limits, Judged: thisMachine, Refusals: map[string]string{}}
	if caller.Address.IsLoopback() { // which there would stand for that machine
		sender.Hosts = []string{g.site.Host}
	} else {
		sender.Address = caller.Address.String()
	}
	for _, level := range []Level{Read, Write, Administrator} {
		if err := g.Check(caller, level); err != nil {
			sender.Refusals[string(level)] = err.Error()
		}
	}
	return sender
}

// Heed returns why this machine does not take a command of some level from a sender, or nil if it does.
// Its own lists have the last word. It leaves to the manager only who is an administrator, and only if it names none.
func (g *Guard) Heed(ctx context.Context, sender *wire.Sender, level Level) error {
	if sender == nil {
		return errors.New("the command has no sender")
	}
	var refusal error
	if text, refused := sender.Refusals[string(level)]; refused {
		refusal = errors.New(text)
	}
	if sender.Judged {
		return refusal
	}
	policy, peer := g.policy.Load(), Peer{User: sender.User, Hosts: sender.Hosts}
	if peer.Address, _ = netip.ParseAddr(sender.Address); peer.Address.IsValid() && policy.namesHosts() {
		peer.Hosts = confirmedNames(ctx, peer.Address)
	}
	if level == Administrator && !policy.namesAdministrators {
		return cmp.Or(level.within(sender.Limits), policy.denial(level, peer), refusal)
	}
	return cmp.Or(level.within(sender.Limits), policy.Check(level, peer))
}
