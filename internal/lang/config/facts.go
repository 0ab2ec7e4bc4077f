package config

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// A fact is a predefined macro.
type fact struct {
	name   string
	detect func(probe) any
	fixed  bool   // the configuration cannot set it
	remedy string // for one who tries
}

// A probe is what a fact is detected with.
type probe struct {
	*Config
	// knob returns a setting that bears on the fact. Where that setting mentions a fact in
	// turn, as NETWORK_HOSTNAME = $(HOSTNAME).example does, it gets the one detected with no settings.
	knob func(name string) string
}

var facts = []fact{
	{name: "FULL_HOSTNAME", detect: func(p probe) any { return p.fullHostname() }, fixed: true, remedy: "set NETWORK_HOSTNAME"},
	{name: "HOSTNAME", detect: func(p probe) any { return p.shortHostname() }, fixed: true, remedy: "set NETWORK_HOSTNAME"},
	{name: "IP_ADDRESS", detect: func(p probe) any { return p.address(anyFamily) }, fixed: true, remedy: "set NETWORK_INTERFACE"},
	{name: "IPV4_ADDRESS", detect: func(p probe) any { return p.address(ipv4) }, fixed: true, remedy: "set NETWORK_INTERFACE"},
	{name: "IPV6_ADDRESS", detect: func(p probe) any { return p.address(ipv6) }, fixed: true, remedy: "set NETWORK_INTERFACE"},
	{name: "IP_ADDRESS_IS_IPV6", detect: func(p probe) any { return strings.Contains(p.address(anyFamily), ":") }, fixed: true},
	{name: "IP_ADDRESS_IS_V6", detect: func(p probe) any { return strings.Contains(p.address(anyFamily), ":") }, fixed: true},

	{name: "DETECTED_CORES", detect: func(probe) any { return runtime.NumCPU() }},
	{name: "DETECTED_PHYSICAL_CPUS", detect: func(probe) any { return physicalCPUs() }},
	{name: "DETECTED_CPUS", detect: func(p probe) any { return p.cpus() }, fixed: true, remedy: "set NUM_CPUS"},
	{name: "DETECTED_CPUS_LIMIT", detect: func(p probe) any { return p.cpusLimit() }},
	{name: "DETECTED_MEMORY", detect: func(probe) any { return memoryBytes() >> 20 }},

	{name: "ARCH", detect: func(probe) any { return version.Arch() }},
	{name: "OPSYS", detect: func(probe) any { return version.OpSys() }},
	{name: "OPSYSLEGACY", detect: func(p probe) any { return p.host.system().legacyName() }},
	{name: "OPSYSNAME", detect: func(p probe) any { return p.host.system().name }},
	{name: "OPSYSSHORTNAME", detect: func(p probe) any { return cmp.Or(p.host.system().shortName, p.host.system().name) }},
	{name: "OPSYSLONGNAME", detect: func(p probe) any { return p.host.system().longName }},
	{name: "OPSYSMAJORVER", detect: func(p probe) any { return p.host.system().major() }},
	{name: "OPSYSVER", detect: func(p probe) any { return p.host.system().number() }},
	{name: "OPSYS_VER", detect: func(p probe) any { return p.host.system().number() }},
	{name: "OPSYSANDVER", detect: func(p probe) any { return p.host.system().nameAndMajor() }},
	{name: "OPSYS_AND_VER", detect: func(p probe) any { return p.host.system().nameAndMajor() }},
	{name: "UNAME_ARCH", detect: func(p probe) any { return p.host.system().machine }},
	{name: "UNAME_OPSYS", detect: func(p probe) any { return p.host.system().kernel }},
	{name: "UTSNAME_MACHINE", detect: func(p probe) any { return p.host.system().machine }},
	{name: "UTSNAME_SYSNAME", detect: func(p probe) any { return p.host.system().kernel }},
	{name: "UTSNAME_RELEASE", detect: func(p probe) any { return p.host.system().kernelRelease }},
	{name: "UTSNAME_NODENAME", detect: func(probe) any { return hostname() }},
	{name: "IsWindows", detect: func(probe) any { return runtime.GOOS == "windows" }},

	{name: "SUBSYSTEM", detect: func(p probe) any { return p.options.Subsystem }, fixed: true},
	{name: "LOCALNAME", detect: func(p probe) any { return cmp.Or(p.options.LocalName, p.options.Subsystem) }, fixed: true},
	{name: "IsMaster", detect: func(p probe) any { return p.options.Subsystem == "MASTER" }},
	{name: "IsCollector", detect: func(p probe) any { return p.options.Subsystem == "COLLECTOR" }},
	{name: "IsNegotiator", detect: func(p probe) any { return p.options.Subsystem == "NEGOTIATOR" }},
	{name: "IsSchedd", detect: func(p probe) any { return p.options.Subsystem == "SCHEDD" }},
	{name: "IsShadow", detect: func(p probe) any { return p.options.Subsystem == "SHADOW" }},
	{name: "IsStartd", detect: func(p probe) any { return p.options.Subsystem == "STARTD" }},
	{name: "IsStarter", detect: func(p probe) any { return p.options.Subsystem == "STARTER" }},
	{name: "IsSubmit", detect: func(p probe) any { return p.options.Subsystem == "SUBMIT" }},
	{name: "PID", detect: func(probe) any { return os.Getpid() }, fixed: true},
	{name: "PPID", detect: func(probe) any { return os.Getppid() }, fixed: true},
	{name: "REAL_UID", detect: func(probe) any { return os.Getuid() }, fixed: true},
	{name: "REAL_GID", detect: func(probe) any { return os.Getgid() }, fixed: true},
	{name: "USERNAME", detect: func(p probe) any { return p.username() }, fixed: true},
	{name: "CondorIsAdmin", detect: func(probe) any { return isAdministrator() }},
	{name: "TILDE", detect: func(probe) any { return condorHome() }},

	{name: "CONDOR_VERSION", detect: func(probe) any { return version.Dialect }},
	{name: "CONFIG_ROOT", detect: func(p probe) any { return p.rootDirectory() }},
	{name: "KUNTUR_STATE_DIR", detect: func(p probe) any { return p.stateDirectory() }},
	{name: "RELEASE_DIR", detect: func(probe) any { return releaseDirectory() }},
}

func findFact(name string) (fact, bool) {
	for _, f := range facts {
		if len(f.name) == len(name) && strings.EqualFold(f.name, name) {
			return f, true
		}
	}
	return fact{}, false
}

// Detected returns the names of the predefined macros.
func Detected() []string {
	names := make([]string, len(facts))
	for i, f := range facts {
		names[i] = f.name
	}
	return names
}

// Default returns the unexpanded value that a name has when nothing sets it.
func (c *Config) Default(name string) (value string, ok bool) {
	return c.builtIn(name, func(knob string) string {
		plain := c.table
		plain.Default = func(name string) (string, bool) { return c.builtIn(name, func(string) string { return "" }) }
		return valueOrNothing(&plain, knob)
	})
}

// valueOrNothing leaves the report of a broken value to [Config.Check].
func valueOrNothing(table *macro.Table, name string) string {
	value, _ := table.Value(name, nil)
	return strings.TrimSpace(value)
}

func (c *Config) builtIn(name string, knob func(string) string) (value string, ok bool) {
	// A machine that is told nothing runs every daemon, but a list that is added to starts with the master alone.
	if c.reading && strings.EqualFold(name, "DAEMON_LIST") {
		return "MASTER", true
	}
	if knob, ok := FindKnob(name); ok {
		return knob.Default, knob.Default != ""
	}
	if value, ok := c.given[strings.ToLower(name)]; ok {
		return value, value != ""
	}
	if fact, ok := findFact(name); ok {
		value = fmt.Sprint(fact.detect(probe{c, knob}))
	}
	return value, value != ""
}

// flag returns a setting as true or false, or the fallback if it is neither.
func (p probe) flag(name string, fallback bool) bool {
	if value, err := macro.Bool(p.knob(name)); err == nil {
		return value
	}
	return fallback
}

func (p probe) cpus() int {
	if p.flag("COUNT_HYPERTHREAD_CPUS", true) {
		return runtime.NumCPU()
	}
	return physicalCPUs()
}

func physicalCPUs() int { return min(cmp.Or(countCores(), runtime.NumCPU()), runtime.NumCPU()) }

func (p probe) cpusLimit() int {
	limit := p.cpus()
	for _, variable := range []string{"OMP_THREAD_LIMIT", "SLURM_CPUS_ON_NODE"} {
		if n, err := strconv.Atoi(p.getenv(variable)); err == nil && n > 0 {
			limit = min(limit, n)
		}
	}
	return limit
}

func (c *Config) username() string {
	if account, err := user.Current(); err == nil {
		return account.Username[strings.LastIndexByte(account.Username, '\\')+1:] // without a Windows domain
	}
	return cmp.Or(c.getenv("USER"), c.getenv("LOGNAME"))
}

func (c *Config) home() string {
	variable := "HOME"
	if runtime.GOOS == "windows" {
		variable = "USERPROFILE"
	}
	if home := c.getenv(variable); home != "" {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return string(filepath.Separator)
}

func condorHome() string {
	if account, err := user.Lookup("condor"); err == nil {
		return account.HomeDir
	}
	return ""
}

func (c *Config) rootDirectory() string {
	if c.file == "" || strings.HasSuffix(c.file, "|") {
		return ""
	}
	// Absolute, so that the paths made from it survive a daemon's change of directory.
	directory, err := filepath.Abs(filepath.Dir(c.file))
	if err != nil {
		return filepath.Dir(c.file)
	}
	return directory
}

func (c *Config) stateDirectory() string {
	base := c.getenv("XDG_STATE_HOME")
	if runtime.GOOS == "windows" && base == "" {
		base = c.getenv("LOCALAPPDATA")
	}
	if !filepath.IsAbs(base) {
		base = filepath.Join(c.home(), ".local", "state")
	}
	return filepath.Join(base, "kuntur")
}

func releaseDirectory() string {
	program, err := os.Executable()
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(program))
}
