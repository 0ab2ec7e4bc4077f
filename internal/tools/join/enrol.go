package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// patience covers a manager that is being restarted.
const patience = 3 * time.Second

func (j *joiner) keeper() *trust.Keeper {
	return trust.NewKeeper(layout.Dirs{Spool: filepath.Join(j.dir, "spool")}.Membership())
}

// enrol returns this machine's membership: the one that it has, unless that is of no more use.
func (j *joiner) enrol(ctx context.Context, invitation *trust.Invitation, host string) (*trust.Membership, error) {
	held, err := j.keeper().Current()
	switch {
	case errors.Is(err, fs.ErrNotExist) && invitation == nil:
		return nil, fmt.Errorf("this machine has not joined a pool in %s; give it a token from `kuntur invite`", j.dir)
	case errors.Is(err, fs.ErrNotExist) && isAnotherPools(j.dir):
		return nil, fmt.Errorf("%s has the state or the configuration of another pool; choose another --dir", j.dir)
	case errors.Is(err, fs.ErrNotExist):
		return j.enrolAnew(ctx, *invitation, cmp.Or(j.name, host))
	case err != nil:
		return nil, err
	case invitation != nil && invitation.Pin != held.Pin():
		return nil, fmt.Errorf("%s holds this machine's place in another pool; choose another --dir", j.dir)
	case invitation != nil:
		held.Managers = invitation.Addresses // which may have changed
		err = j.keeper().Save(held)
	}
	switch trouble := greet(ctx, held); {
	case status.Code(trouble) == status.Code(wire.ErrRevoked) && invitation != nil:
		return j.enrolAnew(ctx, *invitation, cmp.Or(j.name, held.Member().Name))
	case status.Code(trouble) == status.Code(wire.ErrRevoked):
		return nil, errors.New(status.Convert(trouble).Message())
	case trouble != nil:
		j.notes = append(j.notes, "It is not in touch with its manager yet, and keeps trying: "+status.Convert(trouble).Message())
	}
	if invitation != nil {
		j.notes = append(j.notes, "It had joined before, so the token was not used. To get a new token's terms, have the machine revoked first.")
	}
	if name := held.Member().Name; j.name != "" && j.name != name {
		return nil, fmt.Errorf("this machine joined as %s, and keeps that name; for another, use another --dir and a new token", name)
	}
	return held, err
}

func (j *joiner) enrolAnew(ctx context.Context, invitation trust.Invitation, name string) (*trust.Membership, error) {
	// All that can fail here is tried first, since asking spends the token.
	if err := cmp.Or(trust.CheckName(name), layout.MakeDir(j.dir, os.Getuid() == 0), os.MkdirAll(filepath.Join(j.dir, "spool"), 0o700)); err != nil {
		return nil, err
	}
	request := &wire.JoinRequest{Secret: []byte(invitation.Secret), Name: name, SwitchesUsers: os.Getuid() == 0}
	if err := layout.CheckEnterable(j.dir); err != nil && request.SwitchesUsers {
		request.ClosedToOthers = err.Error()
	}
	if j.asService {
		request.SwitchesUsers = process.CanRestrict()
		request.UnfitForQueue = "the token is for an access point, and the service only runs jobs; use a worker's token, or leave out --service"
	}
	if !runsPrograms(j.dir) {
		request.UnfitForJobs = j.dir + " is on a file system that runs no programs (noexec), so jobs could not run there; choose another --dir"
	}
	admission, err := daemon.Redeem(ctx, invitation, request)
	if err != nil {
		return nil, err
	}
	j.admitted = true
	membership, poolOwner := admission.Membership, admission.PoolOwner
	role, member := "STARTD", membership.Member()
	if member.Has(trust.Access) {
		role = "SCHEDD"
	}
	// Someone else's personal pool does not get this machine's root, but root's own does.
	personal := poolOwner == "root" || poolOwner != "" && member.Has(trust.Access)
	err = j.set([][2]string{
		{"DAEMON_LIST", "MASTER, " + role}, {"NETWORK_HOSTNAME", member.Name},
		{"UID_DOMAIN", member.UIDDomain}, {"PERSONAL_POOL", strconv.FormatBool(personal)},
	})
	if err != nil {
		return nil, err
	}
	return membership, j.keeper().Save(membership)
}

// greet returns what keeps a machine that has joined from its manager, if anything does.
func greet(ctx context.Context, membership *trust.Membership) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := wire.DialAs(ctx, membership, wire.Target{Addresses: membership.Managers, Role: trust.Manager})
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = wire.NewAuthorityClient(conn).Renew(ctx, &wire.Empty{})
	return err
}
