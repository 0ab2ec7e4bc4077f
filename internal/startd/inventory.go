package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

const (
	gpus         = "GPUs"
	gpuDiscovery = "condor_gpu_discovery"

	resourcePrefix  = "MACHINE_RESOURCE_"
	inventoryPrefix = resourcePrefix + "INVENTORY_"
)

// An inventoryTaker returns what a command says of a resource. If the command fails, that is the resource's Problem.
type inventoryTaker func(name string, argv []string) slots.Resource

// resources returns the machine's custom resources.
func (k *knobs) resources(take inventoryTaker) (inventory []slots.Resource) {
	for _, name := range k.declaredResources() {
		var resource slots.Resource
		var err error
		knob := resourcePrefix + name
		switch command := k.Get(inventoryPrefix + name); {
		case k.Get(knob) != "":
			resource, err = slots.ParseResource(name, k.Get(knob))
		case command != "":
			var argv []string
			if knob = inventoryPrefix + name; strings.ContainsAny(command, `"'`) {
				argv, err = words.SplitArguments(strings.ReplaceAll(command, `"`, "'"))
			} else {
				argv = strings.Fields(command)
			}
			if err == nil && len(argv) > 0 {
				resource = take(name, argv)
			}
		default:
			resource = take(name, append([]string{gpuDiscovery}, strings.Fields(k.Get("STARTD_DETECT_GPUS"))...))
			if resource.Devices == nil && resource.Problem == "" {
				continue
			}
		}
		if _, taken := job.Packed(fixedAttributes).Text(name); taken && name != gpus || hasName(reservedNames, name) || !job.IsName(name) {
			err = fmt.Errorf("%s cannot be the name of a custom resource", name)
		}
		if k.blame(knob, err); err == nil {
			inventory = append(inventory, resource)
		}
	}
	return inventory
}

var reservedNames = []string{"Cpus", "Memory", "Disk", "Swap", "Name", "Machine", "Start", "Arch", "OpSys"}

func (k *knobs) declaredResources() (names []string) {
	for _, name := range k.suffixes(resourcePrefix) {
		if !strings.EqualFold(name, "NAMES") && !strings.HasPrefix(strings.ToUpper(name), "INVENTORY_") {
			names = append(names, name)
		}
	}
	for _, name := range k.suffixes(inventoryPrefix) {
		names = appendName(names, name)
	}
	if detect := strings.ToLower(k.Get("STARTD_DETECT_GPUS")); detect != "" && detect != "false" && detect != "0" {
		names = appendName(names, gpus)
	}
	if enabled := k.List(resourcePrefix + "NAMES"); len(enabled) > 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return !hasName(enabled, name) })
	}
	for i, name := range names {
		if strings.EqualFold(name, gpus) {
			names[i] = gpus
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return names
}

// withOffline returns resources without the devices that the configuration takes out of use.
func (k *knobs) withOffline(found []slots.Resource) (inventory []slots.Resource) {
	for _, resource := range found {
		resource.Offline = slices.Concat(resource.Offline, slots.SplitIDs(k.Get("OFFLINE_"+resourcePrefix+resource.Name)))
		inventory = append(inventory, resource)
	}
	return inventory
}

// A stocktaker runs the commands of the inventory.
type stocktaker struct {
	env      daemon.Env
	patience time.Duration
	ctx      context.Context
}

// takeStock returns what reads the provision of a startd that is starting. Tools do not wait long for that, since jobs can be queued meanwhile.
func takeStock(ctx context.Context, env daemon.Env) func(*knobs) provision {
	return func(k *knobs) provision {
		defer time.AfterFunc(time.Second, func() {
			env.Logger.Info("the slots wait for nvidia-smi, or the command of an inventory")
			env.Ready()
		}).Stop()
		taker := stocktaker{env, max(config.Read(k, k.Seconds, "STARTD_INVENTORY_TIMEOUT"), time.Second), ctx}
		return k.provide(k.diskSource().read(env.Dirs.Execute), taker.take)
	}
}

func (s stocktaker) take(name string, argv []string) slots.Resource {
	resource := slots.Resource{Name: name}
	output, err := s.run(name, argv)
	if err == nil {
		resource, err = slots.ParseInventory(name, output)
	}
	if err != nil {
		resource.Problem = fmt.Sprintf("%s: %.500v", filepath.Base(argv[0]), err)
	}
	if resource.Problem != "" {
		s.env.Logger.Error("the machine goes without what was not found; restart the startd once that is mended", "resource", name, "why", resource.Problem)
	}
	return resource
}

// takeNothing lets a configuration be checked with no command run. Slots may then count on any amount of those resources.
func takeNothing(name string, _ []string) slots.Resource {
	return slots.Resource{Name: name, Problem: "it has not been looked for"}
}

func (s stocktaker) run(name string, argv []string) (output string, err error) {
	program, patience := process.Program{Argv: argv, Env: os.Environ()}, s.patience
	// HTCondor's own tool is used if the site names one that is there.
	program.Path, err = exec.LookPath(argv[0])
	if dir, base := filepath.Split(argv[0]); base == gpuDiscovery && (dir == "" || err != nil || strings.HasPrefix(dir, s.env.Dirs.Run)) {
		if _, err := exec.LookPath("nvidia-smi"); err != nil && !strings.Contains(strings.Join(argv, " "), " -si") {
			return "Detected" + name + " = 0", nil
		}
		program.Path, err = process.Self()
		program.Argv = append([]string{gpuDiscovery, "-timeout", strconv.Itoa(int(patience.Seconds()))}, argv[1:]...)
		patience += 2 * time.Second // so that it can say what hung
	} else if err == nil {
		err = program.Interpret("", s.env.Config.ScriptRules())
	}
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(s.ctx, patience, fmt.Errorf("it did not end within %v (STARTD_INVENTORY_TIMEOUT)", patience))
	defer cancel()
	if output, err = s.env.Reaper.Capture(ctx, program, ""); err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), gpuDiscovery+": "))
	}
	return output, nil
}
