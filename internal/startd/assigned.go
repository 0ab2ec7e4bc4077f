package startd

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// An announcement is how a job learns which devices of one resource are its own.
type announcement struct {
	resource   string
	variables  []deviceVariable
	unassigned string // their value when it has none
}

// A deviceVariable holds ids, each perhaps rewritten.
type deviceVariable struct {
	name        string
	pattern     *regexp.Regexp
	replacement string
}

func (k *knobs) announcements(inventory []slots.Resource) (all []announcement) {
	for _, resource := range inventory {
		if resource.Count > 0 {
			continue // its units cannot be told apart
		}
		knob := "ENVIRONMENT_FOR_Assigned" + resource.Name
		a := announcement{resource: resource.Name, unassigned: k.Get("ENVIRONMENT_VALUE_FOR_UnAssigned" + resource.Name)}
		for word := range strings.FieldsSeq(k.Get(knob)) {
			variable, err := parseDeviceVariable(strings.TrimSuffix(word, ","))
			k.blame(knob, err)
			a.variables = append(a.variables, variable)
		}
		all = append(all, a)
	}
	return all
}

// parseDeviceVariable reads NAME or NAME=/PATTERN/REPLACEMENT/, where any character may stand for the slash.
func parseDeviceVariable(word string) (v deviceVariable, err error) {
	name, rewrite, _ := strings.Cut(word, "=")
	if rewrite == "" && name == "CUDA_VISIBLE_DEVICES" {
		rewrite = "/^CUDA//"
	}
	if v.name = name; !job.IsName(name) {
		return v, fmt.Errorf("%.60q cannot be the name of a variable", name)
	}
	if rewrite == "" {
		return v, nil
	}
	parts := strings.Split(rewrite[1:], rewrite[:1])
	if len(parts) != 3 || parts[2] != "" {
		return v, errors.New("what follows " + name + "= must look like /PATTERN/REPLACEMENT/")
	}
	v.replacement = regexp.MustCompile(`\\(\d)`).ReplaceAllString(strings.ReplaceAll(parts[1], "$", "$$"), "$${$1}")
	v.pattern, err = regexp.Compile(parts[0])
	return v, err
}

// announce sets a job's variables. GPUs that it did not ask for, or that do not suit it, are hidden even if its slot has them.
func (a announcement) announce(variables map[string]string, jobAd, slotAd *classad.Ad) {
	ids := match.Of(slotAd).Custom.IDs(slotAd, a.resource)
	if assigned := cmp.Or(strings.Join(ids, ","), a.unassigned); assigned != "" {
		variables["_CONDOR_Assigned"+a.resource] = assigned
	}
	if a.resource == gpus {
		asked := job.Attributes{My: slotAd, Target: jobAd}.Real("Consumption" + gpus)
		if ids = match.Usable(jobAd, slotAd, gpus, time.Now()); asked <= 0 {
			ids = nil
		}
		variables["NVIDIA_VISIBLE_DEVICES"] = cmp.Or(strings.Join(wholeUUIDs(slotAd, ids), ","), "none")
	}
	for _, v := range a.variables {
		var values []string
		for _, id := range ids {
			if v.pattern != nil {
				id = v.pattern.ReplaceAllString(id, v.replacement)
			}
			values = appendName(values, id) // CUDA refuses a list that has a device twice
		}
		if variables[v.name] = strings.Join(values, ","); ids == nil {
			variables[v.name] = a.unassigned
		}
	}
}

// wholeUUIDs names GPUs as container runtimes want them, where that is known.
func wholeUUIDs(slotAd *classad.Ad, ids []string) (uuids []string) {
	for _, id := range ids {
		if uuid := job.Of(match.Properties(slotAd, gpus, id)).Text("DeviceUuid"); uuid != "" && !strings.HasPrefix(uuid, "MIG-") {
			id = "GPU-" + uuid
		}
		uuids = appendName(uuids, strings.TrimPrefix(id, "CUDA"))
	}
	return uuids
}
