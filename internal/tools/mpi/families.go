package mpi

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// A family is the MPIs that share a launcher.
type family struct {
	libraries []string // that its programs are linked with
	mpiruns   []string // its names where several are installed
	banners   []string // in what its mpirun says to --version
	hostLine  string
	prelude   string // shell commands before each rank
	ownMemory bool   // ranks within a node share memory without UCX
	// arguments returns those that come before the job's own options, and defaults for the environment.
	arguments func(hostFile, agent string, options []string) (args, variables []string)
}

var families = []*family{
	{
		libraries: []string{"libmpi.so.40"}, mpiruns: []string{"mpirun.openmpi"}, banners: []string{"Open MPI", "OpenRTE", "open-mpi"},
		hostLine: "%s slots=%d\n",
		// It would give the shared memory of two nodes on one machine the same name.
		prelude:   `export OMPI_MCA_btl_vader_backing_directory="${OMPI_MCA_btl_vader_backing_directory:-$TMPDIR}" && `,
		arguments: forOpenMPI,
	},
	{
		libraries: []string{"libmpich.so.12", "libmpi.so.12"}, mpiruns: []string{"mpiexec.hydra", "mpirun.mpich"}, banners: []string{"HYDRA", "Intel(R) MPI"},
		hostLine: "%s:%d\n", ownMemory: true, arguments: forHydra,
	},
}

func forOpenMPI(hostFile, agent string, _ []string) (args, variables []string) {
	if ownAddress() == loopback.String() { // which it would otherwise not use
		variables = []string{"OMPI_MCA_btl_tcp_if_include=127.0.0.0/8"}
	}
	return []string{"--hostfile", hostFile}, append(variables,
		"OMPI_MCA_plm_rsh_agent="+agent, "OMPI_MCA_plm_rsh_no_tree_spawn=1", "OMPI_MCA_plm=rsh", "OMPI_MCA_ras=^slurm,tm,lsf,gridengine",
		"OMPI_MCA_if_base_do_not_resolve=1", "OMPI_MCA_opal_if_do_not_resolve=1",
		// Each node would bind its first rank to the machine's first core.
		"OMPI_MCA_hwloc_base_binding_policy=none",
		// Open MPI 5 has these under other names.
		"PRTE_MCA_plm_ssh_agent="+agent, "PRTE_MCA_plm_ssh_no_tree_spawn=1", "PRTE_MCA_hwloc_default_binding_policy=none",
		"SHELL=/bin/sh", // for an account that has no entry
		// A personal pool in a container is root's.
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	)
}

func forHydra(hostFile, agent string, options []string) (args, _ []string) {
	given := func(names ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return slices.Contains(names, option) })
	}
	args = []string{"-f", hostFile, "-launcher", "rsh", "-launcher-exec", agent}
	if !given("-genvall", "-genvnone", "-genvlist") {
		args = append(args, "-genvnone") // each rank keeps the variables of its own node
	}
	if !given("-localhost", "-iface") {
		args = append(args, "-localhost", ownAddress())
	}
	return args, nil
}

var loopback = net.IPv4(127, 0, 0, 1)

// ownAddress returns where the other nodes can call this one. Its name will not do: they may not know it.
func ownAddress() string {
	var own []net.IP
	addresses, _ := net.InterfaceAddrs() // with none, all the nodes are on this machine
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			own = append(own, network.IP)
		}
	}
	if len(own) > 1 {
		name, _ := os.Hostname()
		named, _ := net.LookupIP(name)
		if at := slices.IndexFunc(named, func(ip net.IP) bool { return slices.ContainsFunc(own, ip.Equal) }); at >= 0 {
			return named[at].String()
		}
	}
	return append(own, loopback)[0].String()
}

// entry returns the command that each rank is started through.
func (f *family) entry(aloneInNode bool) []string {
	// An mpirun would have it start in its own directory, which is that of node 0's sandbox.
	script := `cd "$_CONDOR_JOB_IWD" && ` + f.prelude
	if f.ownMemory || aloneInNode {
		// UCX would share memory between nodes on one machine, which fails if each has a slot's account, and so no name.
		script += `{ id -un >/dev/null 2>&1 || export UCX_TLS="${UCX_TLS:-^sm}"; } && `
	}
	return []string{"/bin/sh", "-c", script + `exec "$0" "$@"`}
}

// hostFile lists the nodes, given the cores of each, and counts the places for ranks.
func (f *family) hostFile(cores []string, perNode int) (text string, places int) {
	var lines strings.Builder
	for node, has := range cores {
		slots := perNode
		if slots == 0 {
			slots, _ = strconv.Atoi(has)
		}
		fmt.Fprintf(&lines, f.hostLine, hostPrefix+strconv.Itoa(node), max(slots, 1))
		places += max(slots, 1)
	}
	return lines.String(), places
}

// findMpirun returns the mpirun that was chosen, or else one of the family that the program is linked with, or else any.
func findMpirun(ctx context.Context, chosen, program string) (path string, _ *family, _ error) {
	linked, names := familyOf(program), []string{"mpirun", "mpiexec"}
	if chosen != "" {
		linked, names = nil, []string{chosen}
	} else if linked != nil {
		names = append(names, linked.mpiruns...)
	}
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		banner, _ := exec.CommandContext(ctx, path, "--version").CombinedOutput() // one that fails is of no family
		for _, f := range families {
			if (linked == nil || linked == f) && slices.ContainsFunc(f.banners, func(text string) bool { return strings.Contains(string(banner), text) }) {
				return path, f, nil
			}
		}
	}
	if chosen != "" {
		return "", nil, fmt.Errorf("%s is not an mpirun of Open MPI or MPICH that can be run here", chosen)
	}
	return "", nil, errors.New("no mpirun of Open MPI or MPICH that suits " + program + " is on the job's PATH, which is " +
		os.Getenv("PATH") + "; install one on the workers, set PATH with `environment`, or name it with --mpirun")
}

// familyOf returns nil for a program that does not say, such as a script.
func familyOf(program string) *family {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	needed, _ := file.ImportedLibraries() // a static program has none
	for _, f := range families {
		if slices.ContainsFunc(f.libraries, func(library string) bool { return slices.Contains(needed, library) }) {
			return f
		}
	}
	return nil
}
