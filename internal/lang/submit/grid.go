package submit

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
)

func gridType(resource string) string {
	return strings.ToLower(resource[:wordLength(resource)])
}

// gridResource checks a grid_resource, and returns it.
func (b *builder) gridResource(s setting) string {
	switch kind := gridType(s.text); kind {
	case "", "batch", "condor", "arc", "pbs", "lsf", "sge", "nqs":
	case "ec2", "gce", "azure":
		if len(s.text) == len(kind) {
			b.fail(s, "nothing says which service of type "+kind+" to use", "add its address")
		}
	case "gt2", "gt4", "gt5", "globus", "cream", "unicore":
		b.fail(s, "the grid type "+kind+" has been retired", "use condor, for an HTCondor-CE, or batch")
	case "nordugrid":
		b.fail(s, "the grid type nordugrid has been retired", "use arc")
	case "amazon":
		b.fail(s, "the grid type amazon has been retired", "use ec2")
	default:
		b.choice(s.withText(kind), "batch", "condor", "arc", "ec2", "gce", "azure")
	}
	return s.text
}

// inCloud reports whether the job is a machine, whose executable is only a label.
func (b *builder) inCloud() bool { return b.isFor("ec2") || b.isFor("gce") || b.isFor("azure") }

func (b *builder) grid() {
	for _, s := range b.family("remote_*universe") {
		if hops, ok := remotePrefix(s.name, "universe"); ok {
			b.set(hops+"JobUniverse", number(b.universeNumber(s)))
		}
	}
	for _, s := range b.family("remote_*grid_resource") {
		if hops, ok := remotePrefix(s.name, "grid_resource"); ok {
			b.set(hops+"GridResource", text(b.gridResource(s)))
		}
	}
	if !b.inUniverse(gridUniverse) {
		return
	}
	b.needAll()
	b.tags("cloud_label_", "CloudLabel")
	if b.isFor("ec2") {
		b.ec2()
	}
}

// gridChecks refuses, on its own line, what the job's resource cannot give. The schedd would too.
func (b *builder) gridChecks() {
	if !b.inUniverse(gridUniverse) || b.options.DryRun || b.failed {
		return
	}
	resource, lack := grid.Vet(job.Of(builtAd{b}))
	if lack != nil {
		b.fail(b.get(lack.Command), lack.Why, "")
	}
	if resource != grid.Slurm {
		return
	}
	const forSlots = "requirements rank request_disk kill_sig remove_kill_sig hold_kill_sig kill_sig_timeout stream_input stream_output stream_error " +
		"job_lease_duration job_max_vacate_time max_job_retirement_time want_graceful_removal accounting_group nice_user"
	unheeded := b.family("request_*")
	unheeded = slices.DeleteFunc(unheeded, func(s setting) bool { return !isResource(s.name[len("request_"):]) })
	for name := range strings.FieldsSeq(forSlots) {
		unheeded = append(unheeded, b.get(name))
	}
	for _, s := range unheeded {
		if s.given() {
			b.warn(s, "this has no effect on a job for Slurm", "remove it, or say it to sbatch with batch_extra_submit_args")
		}
	}
}

// builtAd is the job as it stands.
type builtAd struct{ *builder }

func (b builtAd) Lookup(name classad.Name) *classad.Expr { return b.attribute(name.String()) }

// remotePrefix turns the "remote_remote_" of a command into the "Remote_Remote_" of its attribute.
func remotePrefix(name, command string) (prefix string, ok bool) {
	hops := strings.Count(strings.ToLower(name), "remote_")
	prefix = strings.Repeat("Remote_", hops)
	return prefix, strings.EqualFold(name, prefix+command)
}

func (b *builder) ec2() {
	const fromInstance = "FROM INSTANCE"
	id := b.get("ec2_access_key_id").or(b.get("aws_access_key_id_file"))
	secret := b.get("ec2_secret_access_key").or(b.get("aws_secret_access_key_file"))
	switch {
	case strings.EqualFold(id.text, fromInstance) || strings.EqualFold(secret.text, fromInstance):
		b.set("EC2AccessKeyId", text(fromInstance))
		b.set("EC2SecretAccessKey", text(fromInstance))
	case !id.given():
		b.need("ec2_access_key_id", "a job for ec2")
	case !secret.given():
		b.need("ec2_secret_access_key", "a job for ec2")
	default:
		b.set("EC2AccessKeyId", text(b.inJobDir(id.text)))
		b.set("EC2SecretAccessKey", text(b.inJobDir(secret.text)))
	}
	if !b.has("EC2KeyPair") && b.get("ec2_keypair_file").given() {
		b.set("EC2KeyPairFile", text(b.inJobDir(b.get("ec2_keypair_file").text)))
	}
	if b.has("EC2ElasticBlockStorageVolumes") {
		b.need("ec2_availability_zone", "ec2_ebs_volumes")
	}
	for _, name := range splitList(b.textOf("EC2ParamNames")) {
		name = strings.ReplaceAll(name, ".", "_")
		b.set("EC2Param_"+name, optional(b.need("ec2_parameter_"+strings.ToLower(name), "ec2_parameter_names").text))
	}
	b.tags("ec2_tag_", "EC2Tag")
	if b.boolean(b.get("wantnametag"), true) {
		b.setDefault("EC2TagName", optional(b.get("executable").text))
		b.setDefault("CloudLabelName", optional(b.get("executable").text))
	}
}

// tags applies a family of commands that label a cloud's machine. Its list of names gives their letter case.
func (b *builder) tags(prefix, attribute string) {
	names := splitList(b.get(prefix + "names").text)
	for _, s := range b.family(prefix + "*") {
		name := s.name[len(prefix):]
		if i := slices.IndexFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) }); i >= 0 {
			name = names[i]
		} else {
			names = append(names, name)
		}
		b.set(attribute+name, text(s.text))
	}
	b.set(attribute+"Names", optional(strings.Join(names, ",")))
}
