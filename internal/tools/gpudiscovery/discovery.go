// Package gpudiscovery is condor_gpu_discovery, which a startd also runs. It asks nvidia-smi (smi.go), or makes devices
// up (simulate.go), and prints them as an ad (print.go).
package gpudiscovery

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// A device is a GPU, or an instance of a divided one.
type device struct {
	index      int
	uuid       string            // with its prefix
	properties map[string]string // as expressions
}

type naming int

const (
	byShortUUID naming = iota
	byUUID
	byIndex
)

type options struct {
	properties, extra, dynamic bool
	flat, mixed, config, cron  bool
	packed, dirty, divide      bool
	copies                     int
	counted                    bool // the last word was a flag that a number may follow
	naming                     naming
	prefix, tag                string
	only                       []string // indices, or the starts of UUIDs
	simulated                  []device
	patience                   time.Duration
}

func (o *options) syntax() cli.Syntax {
	name := func(n naming) func(cli.Use) error { return func(cli.Use) error { o.naming = n; return nil } }
	repeat := func(divide bool) func(cli.Use) error {
		return func(cli.Use) error {
			if o.divide, o.counted = divide, true; o.copies == 1 {
				o.copies = 2
			}
			return nil
		}
	}
	return cli.Syntax{
		Summary: "Print this machine's NVIDIA GPUs as an ad.",
		Operand: o.setCopies,
		Flags: slices.Concat([]cli.Flag{
			{Name: "pro|perties", Help: "add each device's name, memory, capability and driver", Set: cli.On(&o.properties)},
			{Name: "ex|tra", Help: "add those and its clock", Set: cli.On(&o.extra)},
			{Name: "dy|namic", Help: "add those and its temperature, power, fan and errors", Set: cli.On(&o.dynamic)},
			{Name: "ne|sted", Help: "print an ad for each device (the default)", Set: func(cli.Use) error { o.flat = false; return nil }},
			{Name: "no|t-nested", Help: "print an attribute for each property", Set: cli.On(&o.flat)},
			{Name: "mi|xed", Help: "print every property with each device, even if all agree", Set: cli.On(&o.mixed)},
			{Name: "pre|fix", Args: "TEXT", Help: "start names with this, and not CUDA", Set: cli.Text(&o.prefix)},
			{Name: "ta|g", Args: "NAME", Help: "the resource's name, instead of GPUs", Set: cli.Text(&o.tag)},
			{Name: "sh|ort-uuid", Help: "name a device by the start of its UUID (the default)", Set: name(byShortUUID)},
			{Name: "uu|id", Help: "by all of it", Set: name(byUUID)},
			{Name: "by|-index", Help: "by the prefix and its index", Set: name(byIndex)},
			{Name: "de|vice", Args: "N", Help: "list only the devices named so", Set: func(use cli.Use) error { o.only = append(o.only, use.Args[0]); return nil }},
			{Name: "dir|ty-environment", Help: "list only the devices of CUDA_VISIBLE_DEVICES", Set: cli.On(&o.dirty)},
			{Name: "rep|eat", Help: "list each device twice, or as often as a number that follows", Set: repeat(false)},
			{Name: "div|ide", Help: "likewise, and divide its memory", Set: repeat(true)},
			{Name: "pa|cked", Help: "keep a device's repeats together", Set: cli.On(&o.packed)},
			{Name: "co|nfig", Help: "print configuration, not an ad", Set: cli.On(&o.config)},
			{Name: "cr|on", Help: "leave out the list of devices", Set: cli.On(&o.cron)},
			{Name: "si|mulate", Options: "MODEL,COUNT,...", Help: "make devices up, of the models 0 to 4", Set: o.simulate},
			{Name: "ti|meout", Args: "SECONDS", Help: "how long nvidia-smi may take (20)", Set: o.setPatience},
			query.Harmless("cuda", "only NVIDIA's devices are found"),
			query.Harmless("ve|rbose", "a failure always gives its cause"),
			query.Harmless("dia|gnostic", "a failure always gives its cause"),
		}, query.Refused("hip", "opencl", "nvcuda", "cudart")),
	}
}

func (o *options) setCopies(word string) (err error) {
	const most = 1024
	if o.copies, err = strconv.Atoi(word); err != nil || !o.counted || o.copies < 1 || o.copies > most {
		return fmt.Errorf("unexpected argument %q; -repeat and -divide take a number from 1 to %d", word, most)
	}
	o.counted = false
	return nil
}

func (o *options) setPatience(use cli.Use) error {
	seconds, err := strconv.ParseInt(use.Args[0], 10, 32)
	if o.patience = job.Seconds(seconds); err != nil || seconds < 1 {
		return fmt.Errorf("%q is not a number of seconds", use.Args[0])
	}
	return nil
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) (err error) {
	o := options{copies: 1, prefix: "CUDA", tag: "GPUs", patience: 20 * time.Second}
	if err := o.syntax().Parse(call); err != nil {
		return err
	}
	if !job.IsName(o.prefix) || !job.IsName(o.tag) {
		return errors.New("-prefix and -tag take only letters, digits and underscores")
	}
	o.properties = o.properties || o.extra || o.dynamic
	devices := o.simulated
	if devices == nil {
		devices, err = o.ask(ctx)
	}
	if err != nil && devices == nil {
		return err
	}
	out := bufio.NewWriter(call.Stdout)
	o.print(out, o.chosen(devices), err)
	return out.Flush()
}

// chosen returns the devices that the flags, and perhaps the environment, ask for.
func (o *options) chosen(devices []device) []device {
	wanted := o.only
	for _, variable := range []string{"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"} {
		if list, set := os.LookupEnv(variable); set && o.dirty {
			wanted = append(wanted, strings.Split(list, ",")...)
		}
	}
	return slices.DeleteFunc(devices, func(d device) bool {
		return wanted != nil && !slices.ContainsFunc(wanted, func(name string) bool {
			name = strings.TrimSpace(name)
			return name == strconv.Itoa(d.index) || len(name) > len("GPU-") && strings.HasPrefix(d.uuid, name)
		})
	})
}
