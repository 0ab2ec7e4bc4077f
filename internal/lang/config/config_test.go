package config

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// show gives a value or its error as text.
func show[T any](value T, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(value)
}

func TestTypedValues(t *testing.T) {
	c := mustParse(t, "Sum = 2 * $(HOUR) + 0.5\nWord = many\nTest = $(Sum) > 1\nYes = YES\nPeriod = 5m\nItems = a, b  c,,\nCOLLECTOR_PORT =\nHalf = (1 +\nHuge = 1e30")
	for _, test := range [][2]string{
		{show(c.Int("sum")), "7200"},
		{show(c.Real("Sum")), "7200.5"},
		{show(c.Int("Unset")), "0"},
		{show(c.Int("COLLECTOR_PORT")), "9618"},
		{show(c.Int("Word")), `config:2: Word: "many" is not a number: it evaluates to undefined`},
		{show(c.Bool("Test")), "true"},
		{show(c.Bool("Yes")), "true"},
		{show(c.Bool("NO_DNS")), "false"},
		{show(c.Bool("Word")), `config:2: Word: "many" is neither true nor false`},
		{show(c.Seconds("Sum")), "2h0m0.5s"},
		{show(c.Seconds("Period")), "5m0s"},
		{show(c.Seconds("Huge")), `config:9: Huge: "1e30" is too many seconds`},
		{show(c.Expr("Word")), "many"},
		{show(c.Expr("Half"))[:38], "config:8: Half: not a valid expression"},
		{strings.Join(c.List("Items"), "|"), "a|b|c"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
	if expr, err := c.Expr("Unset"); expr != nil || err != nil {
		t.Errorf("an undefined expression is %v, %v", expr, err)
	}
}

func TestValues(t *testing.T) {
	for _, test := range [][3]string{
		{"", "DAEMON_LIST", "MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD"},
		{"DAEMON_LIST = $(DAEMON_LIST), SCHEDD", "DAEMON_LIST", "MASTER, SCHEDD"},
		{"use role : submit, EXECUTE", "DAEMON_LIST", "MASTER SCHEDD STARTD"},
		{"AUTO_USE_ROLE_Submit = $(W)\nAUTO_USE_ROLE_Execute = false\nW = true", "DAEMON_LIST", "MASTER SCHEDD"},
		{"LOCAL_DIR = /srv", "SPOOL", "/srv/spool"},
		{"NETWORK_HOSTNAME = a.pool.test\nX = $(HOSTNAME) $(UID_DOMAIN)", "X", "a a.pool.test"},
		{"NETWORK_HOSTNAME = $(HOSTNAME).pool.test", "FULL_HOSTNAME", strings.Split(hostname(), ".")[0] + ".pool.test"},
		{"NETWORK_INTERFACE = 127.0.0.*", "IP_ADDRESS", "127.0.0.1"},
		{"X = $(NUM_CPUS) >= $(DETECTED_PHYSICAL_CPUS) && $(MEMORY) > 16\nY = $EVAL(X)", "Y", "true"},
		{"use FEATURE : PartitionableSlot(2, cpus=$(N), mem=10%)\nN = 3", "SLOT_TYPE_2", "cpus=3, mem=10%"},
		{"NUM_CPUS = 6\nuse FEATURE : StaticSlots", "NUM_SLOTS_TYPE_1", "6"},
		{"use FEATURE : StartdCronOneShot(a, /a) StartdCronPeriodic(b, 5m, /b)", "STARTD_CRON_JOBLIST", "a b"},
	} {
		if got := mustParse(t, test[0]).Get(test[1]); got != test[2] {
			t.Errorf("%q makes %s %q, want %q", test[0], test[1], got, test[2])
		}
	}
}

func TestNothingIsIgnoredSilently(t *testing.T) {
	c := mustParse(t, "HOSTNAME = other\nA = $(B)\nB = $(A)\nNUM_CPUS = four\nSTART = (")
	if c.Get("A") != "" || c.Get("HOSTNAME") == "other" {
		t.Errorf("A is %q and HOSTNAME %q", c.Get("A"), c.Get("HOSTNAME"))
	}
	report := c.Warnings().Error() + c.Check().Error()
	for _, want := range []string{"config:1: warning: HOSTNAME is detected", "config:2: warning: macros refer", "config:4: NUM_CPUS", "config:5: START"} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in:\n%s", want, report)
		}
	}
}

func TestDefaultsFitTheirTypes(t *testing.T) {
	c := mustParse(t, "")
	var readers sync.WaitGroup // at once, for the race detector
	for _, knob := range Knobs() {
		readers.Go(func() {
			if err := c.check(knob); err != nil {
				t.Error(err)
			}
			_, isFact := findFact(knob.Name)
			if first, _ := FindKnob(knob.Name); first != knob || isFact || knob.Help == "" {
				t.Errorf("%s is listed twice, or has no help", knob.Name)
			}
		})
	}
	readers.Wait()
}

func TestEveryTemplateReads(t *testing.T) {
	for _, category := range Categories() {
		names, _, err := Templates(category)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			c, err := Parse(fmt.Sprintf("use %s : %s(First, 1, 2, 3, 4)\nFirst = true", category, name))
			if err == nil {
				err = c.Check().Err()
			}
			if err != nil {
				t.Errorf("%s:%s: %v", category, name, err)
			}
		}
	}
}

func TestPolicies(t *testing.T) {
	const limits = "Hold_If_Memory_Exceeded, Hold_If_Disk_Exceeded, Hold_If_Runtime_Exceeds(60)"
	for _, test := range []struct{ policy, slot, knob, want string }{
		{limits, "Memory = 9; MemoryUsage = 5", "PREEMPT", "false"},
		{limits, "Memory = 9; MemoryUsage = 5", "MaxJobRetirementTime", "0"},
		{limits, "Memory = 9; MemoryUsage = 10", "WANT_HOLD", "true"},
		{limits, "Memory = 9; MemoryUsage = 10", "WANT_HOLD_SUBCODE", "102"},
		{limits, "Disk = 9; DiskUsage = 10", "WANT_HOLD_REASON", `"disk usage exceeded request_disk"`},
		{limits, "TotalJobRunTime = 61", "MaxJobRetirementTime", "-1"},
		{"Preempt_If_Cpus_Exceeded", "Cpus = 1; CpusUsage = 1.7", "PREEMPT", "false"},
		{"Preempt_If_Cpus_Exceeded", "Cpus = 1; CpusUsage = 1.9", "PREEMPT", "true"},
		{"Limit_Job_Runtimes", "TotalJobRunTime = 86401", "PREEMPT", "true"},
		{"Desktop", `KeyboardIdle = 901; LoadAvg = 0.1; CondorLoadAvg = 0; State = "Owner"`, "START", "true"},
		{"Desktop", `KeyboardIdle = 901; LoadAvg = 0.9; CondorLoadAvg = 0; State = "Owner"`, "START", "false"},
		{"Desktop_Hours(9, 17.5, 1, 5)", "ClockMin = 1049; ClockDay = 5", "START", "false"},
		{"Desktop_Hours(9, 17.5, 1, 5)", "ClockMin = 1049; ClockDay = 6", "START", "true"},
		{"Desktop_Idle(9, 17)", "ClockMin = 0; ClockDay = 1; KeyboardIdle = 0", "PREEMPT", "false"},
		{"Desktop_Idle", "KeyboardIdle = 0", "PREEMPT", "true"},
	} {
		slot, err := classad.ParseAd("[" + test.slot + "]")
		if err != nil {
			t.Fatal(err)
		}
		expr, err := mustParse(t, "use POLICY : "+test.policy).Expr(test.knob)
		if got := show(classad.Eval(expr, slot), err); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

// writeFiles makes the files, whose directory it returns.
func writeFiles(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOrderOfSources(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"root":                "O = root\nLOCAL_CONFIG_DIR = $(CONFIG_ROOT)/site d\nLOCAL_CONFIG_FILE = $(CONFIG_ROOT)/local",
		"site d/9":            "O = $(O) 9",
		"site d/10":           "O = $(O) 10",
		"site d/9~":           "O = backup",
		"site d/sub/file":     "O = subdirectory",
		"local":               "O = $(O) local\nLOCAL_CONFIG_FILE = $(LOCAL_CONFIG_FILE), $(CONFIG_ROOT)/next",
		"next":                "O = $(O) next\nLOCAL_CONFIG_DIR = $(CONFIG_ROOT)/late",
		"late/file":           "O = $(O) late",
		".condor/user_config": "O = $(O) user",
	})
	for _, test := range []struct {
		root   string
		isRoot bool
		want   string
	}{
		{filepath.Join(dir, "root"), false, "root 10 9 local next late user environment"},
		{filepath.Join(dir, "root"), true, "root 10 9 local next late environment"},
		{"ONLY_ENV", false, "environment"},
	} {
		c, err := load(Options{Environ: []string{"CONDOR_CONFIG=" + test.root, "HOME=" + dir, "USERPROFILE=" + dir, "_condor_O=$(O) environment"}}, test.isRoot)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Get("O"); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestPrefixes(t *testing.T) {
	dir := writeFiles(t, map[string]string{"root": "A = plain\nSCHEDD.A = $(A) subsystem\nTwo.A = local\nSCHEDD.Three.A = both\nB = <$(A)>"})
	for who, want := range map[[2]string]string{
		{"", ""}: "<plain>", {"schedd", ""}: "<plain subsystem>", {"SCHEDD", "two"}: "<local>", {"SCHEDD", "three"}: "<both>", {"STARTD", "three"}: "<plain>",
	} {
		c, err := Load(Options{Environ: []string{"HOME=" + dir}, Root: filepath.Join(dir, "root"), Subsystem: who[0], LocalName: who[1]})
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Get("B"); got != want {
			t.Errorf("%q gets %q, want %q", who, got, want)
		}
	}
}

func TestEnvironmentShapesDefaults(t *testing.T) {
	dir := t.TempDir()
	for _, test := range [][3]string{
		{"XDG_STATE_HOME=" + dir, "LOCAL_DIR", filepath.Join(dir, "kuntur")},
		{"XDG_STATE_HOME=relative", "LOCAL_DIR", filepath.Join(dir, ".local", "state", "kuntur")},
		{"SLURM_CPUS_ON_NODE=1", "NUM_CPUS", "1"},
	} {
		c, err := Load(Options{Environ: []string{"CONDOR_CONFIG=ONLY_ENV", "HOME=" + dir, "USERPROFILE=" + dir, test[0]}})
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Get(test[1]); got != test[2] {
			t.Errorf("%q: got %q", test, got)
		}
	}
}

func TestBestAddress(t *testing.T) {
	var addresses []address
	for i, ip := range []string{"127.0.0.1", "fe80::1", "fd00::2", "10.0.0.2", "2001:db8::2"} {
		addresses = append(addresses, address{netip.MustParseAddr(ip), fmt.Sprint("eth", i)})
	}
	for patterns, want := range map[string]string{"*": "2001:db8::2", "eth2, 10.*": "10.0.0.2", "eth[01]": "127.0.0.1", "wlan0": ""} {
		if got := bestAddress(addresses, splitList(patterns), anyFamily); got != want {
			t.Errorf("%s gives %q, want %q", patterns, got, want)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	dir := writeFiles(b, map[string]string{
		"root":          "LOCAL_CONFIG_DIR = $(CONFIG_ROOT)/config.d\n" + strings.Repeat("# a comment\nSTARTD_ATTRS = $(STARTD_ATTRS) Rack\n", 50),
		"config.d/role": "use ROLE : Submit, Execute\nuse FEATURE : PartitionableSlot",
	})
	for _, root := range []string{"ONLY_ENV", filepath.Join(dir, "root")} {
		b.Run(filepath.Base(root), func(b *testing.B) {
			for b.Loop() {
				if _, err := Load(Options{Root: root}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
