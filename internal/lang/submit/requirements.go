package submit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// siteExpression returns a knob's expression, or that of its variant for vanilla jobs.
func (b *builder) siteExpression(knob, vanillaKnob string) *classad.Expr {
	s := b.knob(knob, "")
	if b.inUniverse(vanillaUniverse) {
		s = b.knob(vanillaKnob, "").or(s)
	}
	return b.expression(s)
}

func (b *builder) rank() {
	s := b.get("rank")
	rank := cmp.Or(b.expression(s), b.siteExpression("DEFAULT_RANK", "DEFAULT_RANK_VANILLA"))
	extra := b.siteExpression("APPEND_RANK", "APPEND_RANK_VANILLA")
	if rank != nil && extra != nil {
		rank = b.compose(s, "("+rank.String()+") + ("+extra.String()+")")
	}
	b.set("Rank", cmp.Or(rank, extra))
	b.setDefault("Rank", classad.Literal(classad.Real(0)))
}

// mentions returns a test of whether the expressions refer to any of some blank-separated attributes.
func mentions(expressions ...*classad.Expr) func(attributes string) bool {
	names := map[string]bool{}
	for _, e := range expressions {
		for reference := range e.References() {
			names[reference.Name.String()] = true
		}
	}
	return func(attributes string) bool {
		return len(names) > 0 && slices.ContainsFunc(strings.Fields(strings.ToLower(attributes)), func(name string) bool { return names[name] })
	}
}

// A conjunction gathers the clauses of Requirements.
type conjunction struct {
	*builder
	clauses   []string
	mentioned func(attributes string) bool // by the user or the site, who then decide the matter
}

func (c *conjunction) add(needed bool, clause string) {
	if needed {
		c.clauses = append(c.clauses, clause)
	}
}

// statedRequirements is the cell for what the user and the site require, without what the other commands imply.
const statedRequirements = private + "stated"

// requirements adds what the job's other commands imply to what the user and the site require.
func (b *builder) requirements() {
	s := b.get("requirements")
	own, site := b.expression(s), b.siteExpression("APPEND_REQUIREMENTS", "APPEND_REQ_VANILLA")
	c := &conjunction{builder: b, mentioned: mentions(own, site)}
	for _, e := range []*classad.Expr{own, site} {
		if e != nil {
			c.add(true, "("+e.String()+")")
		}
	}
	b.set(statedRequirements, cmp.Or(own, site))
	if own != nil && site != nil {
		b.set(statedRequirements, b.compose(s, strings.Join(c.clauses, " && ")))
	}
	if !b.inUniverse(gridUniverse) || b.isFor("condor") && b.knobIsTrue("SUBMIT_GENERATE_CONDOR_C_REQUIREMENTS", true) {
		c.platform()
		c.resources()
		c.features()
	}
	c.add(len(c.clauses) == 0, "true")
	b.set("Requirements", b.compose(s, strings.Join(c.clauses, " && ")))
}

func (c *conjunction) platform() {
	if c.inUniverse(javaUniverse) {
		c.add(true, "TARGET.HasJava")
		return
	}
	is := func(attribute, fallback string) string {
		return "(TARGET." + attribute + " == " + text(c.knob(attribute, fallback).text).String() + ")"
	}
	c.add(!c.mentioned("Arch"), is("Arch", version.Arch()))
	switch {
	case c.inUniverse(vmUniverse):
		c.add(true, "(TARGET.HasVM =?= true) && (TARGET.VM_Type == MY.JobVMType) && (TARGET.VM_AvailNum > 0)")
		c.add(c.isTrue("JobVMCheckpoint"), `((MY.VM_CkptMac =?= undefined) || (TARGET.VM_All_Guest_Macs =?= undefined) || `+
			`(stringListIMember(MY.VM_CkptMac, TARGET.VM_All_Guest_Macs, ",") == false))`)
	case c.isTrue("WantDocker"):
		network := c.textOf("DockerNetworkType")
		c.add(true, "TARGET.HasDocker")
		c.add(network != "" && !isAmong(network, "host none bridge nat"), "StringListMember(My.DockerNetworkType, TARGET.DockerNetworks)")
	case c.isTrue("WantContainer"):
		c.add(true, "TARGET.HasContainer")
		c.add(c.isTrue("WantDockerImage"), "TARGET.HasDockerURL")
		c.add(c.isTrue("WantSIF"), "TARGET.HasSIF")
		c.add(c.isTrue("WantSandboxImage"), "TARGET.HasSandboxImage")
	default:
		c.add(!c.mentioned(opSysAttributes), is("OpSys", version.OpSys()))
	}
}

// exceeds reports whether the job asks for more of a resource than every slot is sure to have.
func (b *builder) exceeds(attribute string, sure float64) bool {
	amount, known := b.constant(attribute).AsReal()
	return b.has(attribute) && (!known || amount > sure)
}

// demands boils the standard requests down to what Requirements needs to know,
// so that a sweep over amounts does not rebuild the expression for every job.
func (b *builder) demands() {
	b.set(private+"cpus", truth(b.exceeds("RequestCpus", 1)))
	b.set(private+"memory", truth(b.exceeds("RequestMemory", 1)))
	if b.has("RequestDisk") {
		b.set(private+"disk", truth(b.exceeds("RequestDisk", 0)))
	}
}

func (c *conjunction) resources() {
	c.add(c.isTrue(private+"disk"), "(TARGET.Disk >= RequestDisk)")
	c.add(!c.has(private+"disk") && !c.mentioned("Disk"), "(TARGET.Disk >= DiskUsage)")
	if c.inUniverse(vmUniverse) {
		c.add(c.textOf("JobVMType") != "xen", "(TARGET.TotalMemory >= MY.JobVMMemory)")
		c.add(true, "(TARGET.VM_Memory >= MY.JobVMMemory)")
		c.add(c.isTrue("JobVMHardwareVT"), "TARGET.VM_HardwareVT")
		c.add(c.isTrue("JobVMNetworking"), "TARGET.VM_Networking")
		c.add(c.has("JobVMNetworkingType"), `stringListIMember(JobVMNetworkingType, TARGET.VM_Networking_Types, ",")`)
	} else {
		c.add(c.isTrue(private+"memory"), "(TARGET.Memory >= RequestMemory)")
	}
	c.add(c.isTrue(private+"cpus") && !c.mentioned("Cpus") && !c.inUniverse(gridUniverse), "(TARGET.Cpus >= RequestCpus)")
	for _, name := range c.requestedResources() {
		switch request := "Request" + name; {
		case c.mentioned(name):
		case c.constant(request).Kind() == classad.StringKind:
			c.add(c.textOf(request) != "", "regexp("+request+", TARGET."+name+")")
		case strings.EqualFold(name, "GPUs") && c.has("RequireGPUs"):
			c.add(c.exceeds(request, 0), "(countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs)")
		default:
			c.add(c.exceeds(request, 0), "(TARGET."+name+" >= "+request+")")
		}
	}
}

// requestedResources returns the NAME of every attribute RequestNAME beyond the standard three.
func (c *conjunction) requestedResources() []string {
	names := []string{"GPUs"}
	for _, s := range c.family("request_*") {
		names = append(names, s.name[len("request_"):])
	}
	if c.matchesCustomResources() {
		for _, cell := range c.ordered {
			if name, ok := cutPrefixFold(cell.name, "Request"); ok {
				names = append(names, name)
			}
		}
	}
	return sortedSet(slices.DeleteFunc(names, func(name string) bool { return !isResource(name) || isAmong(name, "Cpus Memory Disk") }))
}

func (c *conjunction) features() {
	c.add(c.isTrue("EncryptExecuteDirectory"), "TARGET.HasEncryptExecuteDirectory")
	if c.runsOnWorker() {
		c.files()
	}
	if c.startsLater() && !c.inUniverse(gridUniverse) {
		c.add(!c.inUniverse(localUniverse), "TARGET.HasJobDeferral")
		c.add(true, "(((time() + ScheddInterval) >= (DeferralTime - DeferralPrepTime)) && (time() < (DeferralTime + DeferralWindow)))")
	}
	c.add(c.isTrue("WantFTOnCheckpoint"), "TARGET.HasSelfCheckpointTransfers")
	c.add(c.has("CUDAVersion"), "CUDAVersion <= TARGET.CUDAMaxSupportedVersion")
}

// files asks for a machine that shares the submitter's files, or one that can transfer them, or either.
func (c *conjunction) files() {
	const shared = "(TARGET.FileSystemDomain == MY.FileSystemDomain)"
	mode := transferChoice(c.textOf("ShouldTransferFiles"))
	switch {
	case mode == "NO":
		c.add(!c.mentioned("FileSystemDomain"), shared)
	case c.mentioned("HasFileTransfer"):
	case mode == "YES" || c.mentioned("FileSystemDomain"):
		c.add(true, c.transfer())
	case c.has("WantTransferPluginMethods") && !c.options.DryRun: // its URLs are transferred wherever it runs
		c.add(true, c.transfer())
	default:
		c.add(true, "("+shared+" || "+c.transfer()+")")
	}
}

func (c *conjunction) transfer() string {
	t := &conjunction{clauses: []string{"TARGET.HasFileTransfer"}}
	if c.has("TransferPlugins") {
		t.clauses[0] = "TARGET.HasJobTransferPlugins"
	}
	t.add(c.has("EncryptInputFiles") || c.has("EncryptOutputFiles") || c.has("DontEncryptInputFiles") || c.has("DontEncryptOutputFiles"),
		"TARGET.HasPerFileEncryption")
	t.add(c.has("TransferCheckpoint") || c.isTrue("PreserveRelativePaths") || c.textOf("WhenToTransferOutput") == "ON_SUCCESS",
		`versioncmp(split(TARGET.CondorVersion)[1], "8.9.7") >= 0`)
	for _, method := range splitList(c.textOf("WantTransferPluginMethods")) {
		t.add(!c.mentioned("HasFileTransferPluginMethods"), "stringListIMember("+text(method).String()+", TARGET.HasFileTransferPluginMethods)")
	}
	return "(" + strings.Join(t.clauses, " && ") + ")"
}
