package why

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/kuntur-htc/kuntur/classad"
)

// Origins returns, for each clause of a job's Requirements that is spelled out in one of some knobs, that knob.
func Origins(ad *classad.Ad, knobs map[string]string) map[string]string {
	origins := map[string]string{}
	for _, c := range Split(ad, "Requirements") {
		if _, constant := c.Expr.Constant(); constant {
			continue
		}
		for _, knob := range slices.Sorted(maps.Keys(knobs)) {
			if strings.Contains(tokens(knobs[knob]), tokens(c.Expr.String())) {
				origins[c.Expr.String()] = knob
				break
			}
		}
	}
	return origins
}

// tokens writes text so that spacing, letter case and the spelling of =?= do not matter, and no word is found inside another.
func tokens(text string) string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '.' {
			spaced.WriteRune(r)
		} else {
			spaced.WriteString(" " + string(r) + " ")
		}
	}
	return strings.NewReplacer(" is ", " = ? = ", " isnt ", " = ! = ").Replace(" " + strings.Join(strings.Fields(spaced.String()), " ") + " ")
}

// implied lists how the clauses begin that a submit adds, and what makes it add them.
var implied = [][2]string{
	{"TARGET.Memory >= RequestMemory", "request_memory"},
	{"TARGET.Cpus >= RequestCpus", "request_cpus"},
	{"TARGET.Disk >= RequestDisk", "request_disk"},
	{"TARGET.Disk >= DiskUsage", "the size of the job's files"},
	{"TARGET.FileSystemDomain == MY.FileSystemDomain", "should_transfer_files = NO"},
	{"(TARGET.FileSystemDomain == MY.FileSystemDomain) || ", "should_transfer_files = IF_NEEDED, the default"},
	{"TARGET.HasFileTransfer", "file transfer"},
	{"TARGET.HasJobTransferPlugins", "transfer_plugins"},
	{"TARGET.HasPerFileEncryption", "the commands that encrypt files"},
	{"TARGET.HasEncryptExecuteDirectory", "encrypt_execute_directory"},
	{"TARGET.HasSelfCheckpointTransfers", "checkpoint_exit_code"},
	{"TARGET.HasJobDeferral", "deferral_time or a cron schedule"},
	{"(time() + ScheddInterval) >= ", "deferral_time or a cron schedule"},
	{"time() < (DeferralTime + DeferralWindow)", "deferral_time or a cron schedule"},
	{"TARGET.HasJava", "universe = java"},
	{"TARGET.HasDocker", "its container image"},
	{"TARGET.HasContainer", "its container image"},
	{"TARGET.HasSIF", "its container image"},
	{"TARGET.HasSandboxImage", "its container image"},
	{"countMatches(MY.RequireGPUs,", requiresGPUs},
	{"CUDAVersion <= TARGET.CUDAMaxSupportedVersion", "cuda_version"},
}

const namesURL = "a URL among its files"

// impliedBy returns the part of a submit file that adds a clause, or "".
func impliedBy(text string) string {
	for _, known := range implied {
		if open := strings.HasSuffix(known[0], " ") || strings.HasSuffix(known[0], ","); text == known[0] || open && strings.HasPrefix(text, known[0]) {
			return known[1]
		}
	}
	if resource, request, ok := strings.Cut(strings.TrimPrefix(text, "TARGET."), " >= Request"); ok && resource == request {
		return "request_" + strings.ToLower(resource)
	}
	if strings.HasPrefix(text, "stringListIMember(") && strings.HasSuffix(text, ",TARGET.HasFileTransferPluginMethods)") {
		return namesURL
	}
	return ""
}

// origin says where a clause of the job's Requirements came from.
func (in *inquiry) origin(c Clause) string {
	text, through := c.Expr.String(), ""
	if len(c.Through) > 1 {
		through = ", by way of its attribute " + strings.Join(c.Through[1:], " and then ")
	}
	knob, cause := in.Standing.GetOrigins()[text], impliedBy(text)
	_, resource, _ := strings.Cut(text, ">= Request")
	switch standard, marked := in.has.Value("DefaultRequest" + resource).AsReal(); {
	case knob == "ARCH" || knob == "OPSYS":
		return fmt.Sprintf("the access point's own %s, which a submit requires unless `requirements` mentions it", knob)
	case cause != "" && marked && standard == in.has.Real("Request"+resource):
		return fmt.Sprintf("the default for %s, JOB_DEFAULT_REQUEST%s", cause, strings.ToUpper(resource))
	case cause != "":
		return cause + through
	case knob != "":
		return "the site's " + knob
	case len(in.Standing.GetRewriters()) > 0:
		return "the job's `requirements`" + through + ", unless the site's " + strings.Join(in.Standing.Rewriters, " or ") + " put it there"
	}
	return "the job's `requirements`" + through
}
