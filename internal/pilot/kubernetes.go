package pilot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
)

// Kubernetes runs pilots as Jobs, through kubectl. A pilot's Job and its Secret have its name.
type Kubernetes struct {
	Spec
	Context, Namespace, Image string
	TemplateFile              string // of a pod, or ""

	template []byte // that file, as JSON
}

// System returns its name.
func (*Kubernetes) System() string { return "Kubernetes" }

// kubectl returns what it printed, even if it failed in part.
func (k *Kubernetes) kubectl(ctx context.Context, input any, args ...string) ([]byte, error) {
	for _, flag := range [][2]string{{"--context=", k.Context}, {"--namespace=", k.Namespace}} {
		if flag[1] != "" {
			args = slices.Insert(args, 0, flag[0]+flag[1])
		}
	}
	command, complaints := exec.CommandContext(ctx, "kubectl", args...), &strings.Builder{}
	command.Stderr, command.WaitDelay = complaints, time.Second
	if input != nil {
		text, err := json.Marshal(input)
		if err != nil {
			return nil, err
		}
		command.Stdin = bytes.NewReader(text)
	}
	output, err := command.Output()
	if err != nil {
		said := strings.TrimSpace(complaints.String())
		return output, fmt.Errorf("kubectl: %.1000s", cmp.Or(said[strings.LastIndexByte(said, '\n')+1:], err.Error()))
	}
	return output, nil
}

// Prepare reads the template, and checks that a pilot can be made from it.
func (k *Kubernetes) Prepare(ctx context.Context) (err error) {
	if k.TemplateFile != "" {
		// This needs no server, and has kubectl read the YAML.
		empty := object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "pilot"}}
		k.template, err = k.kubectl(ctx, empty, "patch", "--local", "--filename=-", "--type=merge", "--patch-file="+k.TemplateFile, "--output=json")
		if err != nil {
			return fmt.Errorf("--template: %w", err)
		}
	}
	_, err = k.job("", Order{})
	return err
}

// List asks for all the Jobs and their pods at once.
func (k *Kubernetes) List(ctx context.Context, tag string) ([]plan.Pilot, error) {
	output, err := k.kubectl(ctx, nil, "get", "jobs.batch,pods", "--selector="+fleetLabel+"="+tag, "--output=json")
	if err != nil {
		return nil, err
	}
	items, err := readItems(output)
	return pilotsOf(items), err
}

// readItems takes objects, or lists of them, one after another.
func readItems(output []byte) (items []item, _ error) {
	for decoder := json.NewDecoder(bytes.NewReader(output)); ; {
		var next struct {
			item
			Items []item
		}
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return items, nil
		case err != nil:
			return nil, fmt.Errorf("kubectl's answer cannot be read: %w", err)
		case next.Kind == "List":
			items = append(items, next.Items...)
		default:
			items = append(items, next.item)
		}
	}
}

// Launch makes the Jobs first, since a Secret must name the Job that owns it. A pod waits for its Secret.
// Each is then marked as whole, so that one that a crash has left without can be told.
func (k *Kubernetes) Launch(ctx context.Context, tag string, orders []Order) error {
	var jobs, secrets []object
	tokens := map[string]string{}
	for _, order := range orders {
		job, err := k.job(tag, order)
		if err != nil {
			return err
		}
		jobs, tokens[order.Name] = append(jobs, job), order.Token
	}
	output, refused := k.kubectl(ctx, listOf(jobs...), "create", "--filename=-", "--output=json")
	made, err := readItems(output)
	if len(made) == 0 {
		return cmp.Or(refused, err)
	}
	var names []string
	for _, job := range made {
		name := job.Metadata.Name
		secrets, names = append(secrets, secretOf(tag, name, job.Metadata.UID, tokens[name])), append(names, name)
	}
	if _, err = k.kubectl(ctx, listOf(secrets...), "create", "--filename=-", "--output=name"); err == nil {
		_, err = k.kubectl(ctx, nil, slices.Concat([]string{"label", "jobs.batch"}, names, []string{wholeLabel + "=true"})...)
	}
	return cmp.Or(err, refused)
}

// Show returns the manifest of a Job and its Secret.
func (k *Kubernetes) Show(_ context.Context, tag string, order Order) (string, error) {
	job, err := k.job(tag, order)
	if err != nil {
		return "", err
	}
	text, err := json.MarshalIndent(listOf(job, secretOf(tag, order.Name, "UID-OF-THE-JOB", order.Token)), "", "  ")
	return string(text) + "\n", err
}

// Cancel deletes the Jobs, and Kubernetes then their pods and Secrets.
func (k *Kubernetes) Cancel(ctx context.Context, names []string) error {
	_, err := k.kubectl(ctx, nil, append([]string{"delete", "jobs.batch", "--wait=false", "--ignore-not-found", "--"}, names...)...)
	return err
}

// Forget does the same.
func (k *Kubernetes) Forget(ctx context.Context, names []string) error { return k.Cancel(ctx, names) }
