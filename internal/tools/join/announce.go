package join

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

func (j *joiner) announce(out io.Writer, member trust.Member, cfg *config.Config) {
	switch {
	case member.Has(trust.Manager):
		fmt.Fprintf(out, "%s is a candidate for the pool's manager. Give it the others' access lists, groups and limits in %s.\n", member.Name, j.configFile())
	case member.Has(trust.Access) && runtime.GOOS == "windows":
		fmt.Fprintf(out, "%s is an access point of the pool. To use it, in a terminal opened afterwards:\n  setx CONDOR_CONFIG \"%s\"\n", member.Name, j.configFile())
	case member.Has(trust.Access):
		fmt.Fprintf(out, "%s is an access point of the pool. To use it:\n  export CONDOR_CONFIG='%s'\nor, for everyone here, make /etc/condor/condor_config a link to that file.\n", member.Name, strings.ReplaceAll(j.configFile(), "'", `'\''`))
	default:
		cpus, _ := cfg.Int("NUM_CPUS") // the startd has read it
		fmt.Fprintf(out, "%s offers the pool %d of its cores.\n", member.Name, cpus)
	}
	if layout.Runs(cfg, layout.Startd) && os.Getuid() == 0 && !layout.Shared(cfg) {
		fmt.Fprintln(out, "This is root's personal pool, so its jobs RUN AS ROOT here. Join as another user if they should not.")
	}
	if member.Serves != "" {
		fmt.Fprintf(out, "It runs only the jobs of %s.\n", member.Serves)
	}
	if strings.HasPrefix(member.Serves, "root@") {
		fmt.Fprintln(out, "A shared pool has no jobs of root's. Have it revoked, then join as root or with a token made with --user or --shared-account.")
	}
	for _, note := range j.notes {
		fmt.Fprintln(out, note)
	}
}

// print is for --json. The role is the invitation's, which implies any other that the member has.
func (j *joiner) print(member trust.Member, cfg *config.Config) error {
	role := trust.Execute
	if member.Has(trust.Manager) {
		role = trust.Manager
	} else if member.Has(trust.Access) {
		role = trust.Access
	}
	return j.call.Print(cli.Object{"name": member.Name, "role": role, "config_file": j.configFile(), "log_directory": layout.Of(cfg).Log})
}
