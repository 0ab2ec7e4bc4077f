package cedar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A command is one of HTCondor's.
type command struct {
	number int64
	name   string
	daemon string       // that serves it, or "" for both
	level  access.Level // at which it is refused before its dialogue; the services still judge each call
	// serve holds the dialogue, or is nil for a command that is known and not served. An error is only logged, so it tells the client first.
	serve func(*call, context.Context) error
}

// The commands that are part of the handshake.
const (
	authenticate = 60010
	securityAsk  = 60040 // whether another command would be allowed
)

func commands() []command {
	nothing := func(*call, context.Context) error { return nil }
	return []command{
		{authenticate, "DC_AUTHENTICATE", "", "", nothing},
		{securityAsk, "DC_SEC_QUERY", "", "", nothing},
		{60011, "DC_NOP", "", "", nothing},
		{60020, "DC_NOP_READ", "", access.Read, nothing},
		{60021, "DC_NOP_WRITE", "", access.Write, nothing},
		{60023, "DC_NOP_ADMINISTRATOR", "", access.Administrator, nothing},
		{60026, "DC_NOP_DAEMON", "", access.Daemon, nothing},
		{457, "CONFIG_VAL", "", access.Read, (*call).tellValue},
		{60007, "DC_CONFIG_VAL", "", access.Read, (*call).tellDefinition},

		// The manager's. A schedd also answers for its own ads.
		{5, "QUERY_STARTD_ADS", layout.Manager, access.Read, adsOf(wire.MachineAd)},
		{6, "QUERY_SCHEDD_ADS", "", access.Read, adsOf(wire.ScheddAd)},
		{7, "QUERY_MASTER_ADS", layout.Manager, access.Read, adsOf(wire.MasterAd)},
		{9, "QUERY_CKPT_SRVR_ADS", layout.Manager, access.Read, adsOf("CkptServer")},
		{12, "QUERY_SUBMITTOR_ADS", "", access.Read, adsOf(wire.SubmitterAd)},
		{20, "QUERY_COLLECTOR_ADS", layout.Manager, access.Read, adsOf(wire.CollectorAd)},
		{43, "QUERY_LICENSE_ADS", layout.Manager, access.Read, adsOf("License")},
		{46, "QUERY_STORAGE_ADS", layout.Manager, access.Read, adsOf("Storage")},
		{48, "QUERY_ANY_ADS", layout.Manager, access.Read, adsOf("")},
		{50, "QUERY_NEGOTIATOR_ADS", layout.Manager, access.Read, adsOf(wire.NegotiatorAd)},
		{53, "QUERY_MULTIPLE_ADS", layout.Manager, access.Read, adsOf("")},
		{56, "QUERY_HAD_ADS", layout.Manager, access.Read, adsOf("HAD")},
		{71, "QUERY_GRID_ADS", layout.Manager, access.Read, adsOf("Grid")},
		{74, "QUERY_GENERIC_ADS", layout.Manager, access.Read, adsOf("")},
		{78, "QUERY_ACCOUNTING_ADS", layout.Manager, access.Read, adsOf(wire.AccountingAd)},
		{451, "GET_PRIORITY", layout.Manager, access.Read, (*call).tellPriorities},
		{publishAd, "UPDATE_AD_GENERIC", layout.Manager, access.Write, (*call).advertise},
		{invalidateAds, "INVALIDATE_ADS_GENERIC", layout.Manager, access.Write, (*call).advertise},

		// The schedd's queries and actions.
		{516, "QUERY_JOB_ADS", layout.Schedd, access.Read, (*call).queryJobs},
		{519, "QUERY_JOB_ADS_WITH_AUTH", layout.Schedd, access.Read, (*call).queryJobs},
		{515, "QUERY_SCHEDD_HISTORY", layout.Schedd, access.Read, (*call).queryHistory},
		{478, "ACT_ON_JOBS", layout.Schedd, access.Write, (*call).actOnJobs},
		// Clients send this after each submit, which has started the matching already.
		{421, "RESCHEDULE", layout.Schedd, access.Write, func(c *call, _ context.Context) error { return c.Done() }},

		// Its submits and edits.
		{1111, "QMGMT_READ_CMD", layout.Schedd, access.Read, (*call).manageQueue},
		{1112, "QMGMT_WRITE_CMD", layout.Schedd, access.Write, (*call).manageQueue},

		// Its files.
		{488, "SPOOL_JOB_FILES_WITH_PERMS", layout.Schedd, access.Write, (*call).spoolInputs},
		{489, "TRANSFER_DATA_WITH_PERMS", layout.Schedd, access.Write, (*call).retrieve},
	}
}

func find(number int64) command {
	all := commands()
	if at := slices.IndexFunc(all, func(c command) bool { return c.number == number }); at >= 0 {
		return all[at]
	}
	return command{number: number, name: unserved()[number]}
}

func nameOf(number int64) string {
	return fmt.Sprintf("%s (%d)", cmp.Or(find(number).name, "unknown"), number)
}

// obey gives the verdict on a command, and serves one that is allowed.
func (s *server) obey(ctx context.Context, c *call, g greeting) error {
	wanted := find(g.asked)
	refusal := s.judge(ctx, c, wanted)
	if refusal == nil {
		waiting, stop := context.WithTimeout(ctx, turnPatience)
		leave := s.users.take(waiting, c.user)
		stop()
		if leave == nil {
			refusal = fmt.Errorf("%s has %d commands under way already; let some end", c.user, commandsOfOne)
		} else {
			defer leave()
		}
	}
	c.giveVerdict(wanted, refusal)
	if c.number == securityAsk {
		var answer job.Changes
		answer.Bool("AuthorizationSucceeded", refusal == nil)
		c.PutAd(answer.Packed())
		return c.End()
	}
	if refusal != nil {
		return refusal
	}
	return wanted.serve(c, ctx)
}

// judge finds out who the caller is, and returns why they may not give a command.
func (s *server) judge(ctx context.Context, c *call, wanted command) error {
	request := &wire.PingRequest{}
	if wanted.level != "" {
		request.Levels = []string{string(wanted.level)}
	}
	reply, err := wire.NewAccessClient(c.services).Ping(ctx, request)
	switch c.user = reply.GetIdentity(); {
	case err != nil:
		return plain(err)
	case wanted.serve == nil || wanted.daemon != "" && wanted.daemon != s.daemon:
		return fmt.Errorf("Kuntur's %s does not serve the command %s", s.daemon, nameOf(wanted.number)) //nolint:staticcheck // it is a name
	case len(reply.Refusals) > 0 && reply.Refusals[0] != "":
		return errors.New(reply.Refusals[0])
	}
	return nil
}
