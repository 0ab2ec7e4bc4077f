package pilot

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	fleetLabel     = "kuntur-fleet"
	pilotLabel     = "kuntur-pilot"
	wholeLabel     = "kuntur-whole"
	sizeAnnotation = "kuntur-size"

	containerName = "pilot"
	tokenVolume   = "kuntur-token"
	tokenDir      = "/var/run/kuntur-token"
	stateVolume   = "kuntur-state"
	stateDir      = "/var/lib/kuntur-pilot"

	// A pod's own deadline counts from before its image is pulled, and is there only for one that hangs.
	pullAllowance = 30 * time.Minute
	// A Job that has ended is kept so long, for a controller that is not running then.
	keepFinished = time.Hour
)

// An object is part of a manifest. Whatever a template says that is not known here passes through.
type object = map[string]any

// within returns the object under some keys, which it makes where there is none.
func within(o object, keys ...string) object {
	for _, key := range keys {
		inner, ok := o[key].(object)
		if !ok {
			inner = object{}
			o[key] = inner
		}
		o = inner
	}
	return o
}

func extend(o object, key string, more ...any) {
	before, _ := o[key].([]any)
	o[key] = append(before, more...)
}

func byDefault(o object, key string, value any) {
	if o[key] == nil {
		o[key] = value
	}
}

func listOf(items ...object) object {
	return object{"apiVersion": "v1", "kind": "List", "items": items}
}

func labelsOf(tag, name string) object {
	return object{"app.kubernetes.io/managed-by": "kuntur", fleetLabel: tag, pilotLabel: name}
}

// literal keeps the kubelet from expanding $(NAME) in an argument or a variable.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func (k *Kubernetes) job(tag string, order Order) (object, error) {
	pod := object{}
	if k.template != nil {
		if err := json.Unmarshal(k.template, &pod); err != nil {
			return nil, fmt.Errorf("--template: %w", err)
		}
	}
	if kind := pod["kind"]; kind != nil && kind != "Pod" {
		return nil, fmt.Errorf("--template takes the metadata and spec of a Pod, and this is a %v", kind)
	}
	for _, key := range slices.Sorted(maps.Keys(pod)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status"}, key) {
			return nil, fmt.Errorf("--template has %q at its top, where a Pod has metadata and spec; mend that name, or move it under one of them", key)
		}
	}
	metadata, spec := within(pod, "metadata"), within(pod, "spec")
	delete(metadata, "name")
	maps.Copy(within(metadata, "labels"), labelsOf(tag, order.Name))
	spec["restartPolicy"], spec["activeDeadlineSeconds"] = "Never", int64((k.Time+pullAllowance)/time.Second)
	byDefault(spec, "automountServiceAccountToken", false)
	extend(spec, "volumes", object{"name": tokenVolume, "secret": object{"secretName": order.Name}}, object{"name": stateVolume, "emptyDir": object{}})
	if err := k.fill(containerOf(spec), order); err != nil {
		return nil, err
	}
	return object{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": object{"name": order.Name, "labels": labelsOf(tag, order.Name), "annotations": object{sizeAnnotation: label(order.Size)}},
		// A second pod could not use the invitation.
		"spec": object{"backoffLimit": 0, "ttlSecondsAfterFinished": int64(keepFinished / time.Second), "template": object{"metadata": metadata, "spec": spec}},
	}, nil
}

// containerOf returns the pilot's, which it adds if the template has none of that name.
func containerOf(spec object) object {
	containers, _ := spec["containers"].([]any)
	for _, each := range containers {
		if container, ok := each.(object); ok && container["name"] == containerName {
			return container
		}
	}
	container := object{"name": containerName}
	spec["containers"] = slices.Insert(containers, 0, any(container))
	return container
}

func (k *Kubernetes) fill(container object, order Order) error {
	if k.Image != "" {
		container["image"] = k.Image
	}
	if container["image"] == nil {
		return errors.New("say with --image which image the pilots run; it needs Kuntur, and whatever the jobs do")
	} else if container["command"] != nil || container["args"] != nil {
		return errors.New("--template gives the container \"pilot\" a command, but it runs `kuntur join`; use an init container")
	}
	for _, word := range append(k.command(order), "--dir", stateDir+"/state", "--deadline", (k.Time - windDown).String(), "--token-file", tokenDir+"/token") {
		extend(container, "command", literal(word))
	}
	for _, variable := range k.environment(order) {
		name, value, _ := strings.Cut(variable, "=")
		extend(container, "env", object{"name": name, "value": literal(value)})
	}
	extend(container, "volumeMounts", object{"name": tokenVolume, "mountPath": tokenDir, "readOnly": true}, object{"name": stateVolume, "mountPath": stateDir})
	amounts := object{"cpu": strconv.FormatInt(order.Cpus, 10), "memory": fmt.Sprintf("%dMi", order.Memory+ownMemory)}
	if order.GPUs > 0 {
		amounts["nvidia.com/gpu"] = strconv.FormatInt(order.GPUs, 10)
	}
	maps.Copy(within(container, "resources", "requests"), amounts)
	maps.Copy(within(container, "resources", "limits"), amounts)
	byDefault(container, "terminationMessagePolicy", "FallbackToLogsOnError")
	return nil
}

func secretOf(tag, name, jobUID, token string) object {
	owner := object{"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": jobUID}
	return object{
		"apiVersion": "v1", "kind": "Secret", "immutable": true, "stringData": object{"token": token},
		"metadata": object{"name": name, "labels": labelsOf(tag, name), "ownerReferences": []any{owner}},
	}
}
