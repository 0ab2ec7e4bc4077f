package container

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	jobwords "github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// A Site is what a machine's configuration says of containers.
type Site struct {
	// StartTime bounds the pulling of an image, and the start of a container.
	StartTime time.Duration
	// TrustsLocal lets a job use an image that an engine has, with no proof that a registry would give it out.
	TrustsLocal bool

	singularityJob, useDefault     *classad.Expr
	singularityImage, defaultImage formula
	binds, singularityExtra        formula
	targetDir                      string
	pidNamespaces                  []bool // to try

	volumes          []volume
	networks         []string
	engineExtra      []string
	dropCapabilities *classad.Expr
	sharedMemory     *classad.Expr
}

// A volume is a directory that engines mount for some jobs.
type volume struct {
	name string
	Mount
	when *classad.Expr // or nil for never
}

// A formula is a knob that is either an expression that gives text, or the text itself.
type formula struct {
	expr  *classad.Expr
	plain string
}

func readFormula(text string) formula {
	if expr, err := classad.Parse(text); err == nil && !strings.HasPrefix(text, "-") {
		return formula{expr: expr}
	}
	return formula{plain: text}
}

func (f formula) text(env classad.Env) string {
	if f.expr == nil {
		return f.plain
	}
	text, _ := env.Eval(f.expr).AsString()
	return text
}

// ReadSite returns the settings, and all that is wrong with them. Shared says whether the pool is.
func ReadSite(cfg *config.Config, shared bool) (*Site, error) {
	var failures []error
	note := func(err error) { failures = append(failures, err) }
	expr := func(knob string) *classad.Expr {
		parsed, err := cfg.Expr(knob)
		note(err)
		return parsed
	}
	s := &Site{
		singularityJob: expr("SINGULARITY_JOB"), singularityImage: readFormula(cfg.Get("SINGULARITY_IMAGE_EXPR")),
		useDefault: expr("USE_DEFAULT_CONTAINER"), defaultImage: readFormula(cfg.Get("DEFAULT_CONTAINER_IMAGE")),
		binds: readFormula(cfg.Get("SINGULARITY_BIND_EXPR")), singularityExtra: readFormula(cfg.Get("SINGULARITY_EXTRA_ARGUMENTS")),
		targetDir: strings.Trim(cfg.Get("SINGULARITY_TARGET_DIR"), `"`), pidNamespaces: []bool{true, false},
		networks: cfg.List("DOCKER_NETWORKS"), dropCapabilities: expr("DOCKER_DROP_ALL_CAPABILITIES"), sharedMemory: expr("DOCKER_SHM_SIZE"),
	}
	var err error
	s.StartTime, err = cfg.Seconds("CONTAINER_START_TIMEOUT")
	note(err)
	s.TrustsLocal, err = cfg.Bool("DOCKER_TRUST_LOCAL_IMAGES")
	note(err)
	s.StartTime, s.TrustsLocal = max(s.StartTime, time.Second), s.TrustsLocal || !shared
	if !strings.EqualFold(cfg.Get("SINGULARITY_USE_PID_NAMESPACES"), "auto") {
		wanted, err := cfg.Bool("SINGULARITY_USE_PID_NAMESPACES")
		note(err)
		s.pidNamespaces = []bool{wanted}
	}
	if s.engineExtra, err = splitOptions(cfg.Get("DOCKER_EXTRA_ARGUMENTS")); err != nil {
		note(fmt.Errorf("DOCKER_EXTRA_ARGUMENTS: %w", err))
	}
	if s.targetDir != "" && !isMountPoint(s.targetDir) {
		note(fmt.Errorf("SINGULARITY_TARGET_DIR is %.200q; it must be an absolute path such as /srv", s.targetDir))
	}
	if holds(classad.Env{}, s.useDefault) && s.defaultImage == (formula{}) {
		note(errors.New("USE_DEFAULT_CONTAINER is true, but DEFAULT_CONTAINER_IMAGE names no image"))
	}
	always := cfg.List("DOCKER_MOUNT_VOLUMES")
	for _, name := range cfg.List("DOCKER_VOLUMES") {
		knob := "DOCKER_VOLUME_DIR_" + name
		v := volume{name: name, when: expr(knob + "_MOUNT_IF")}
		if slices.ContainsFunc(always, func(listed string) bool { return strings.EqualFold(listed, name) }) {
			v.when = classad.Literal(classad.Bool(true))
		}
		if v.Mount, err = parseBind(cfg.Get(knob)); err != nil || !job.IsName(name) {
			note(fmt.Errorf("DOCKER_VOLUMES lists %s, so %s must be its directory: %w", name, knob, cmp.Or(err, errors.New("that is not a plain name"))))
		}
		s.volumes = append(s.volumes, v)
	}
	return s, errors.Join(failures...)
}

// splitOptions reads words as the submit command arguments does, with or without its double quotes.
func splitOptions(text string) ([]string, error) {
	text, _ = jobwords.Enclosed(text)
	return jobwords.SplitArguments(text)
}

// parseBind reads SOURCE[:TARGET[:ro|rw]].
func parseBind(text string) (Mount, error) {
	parts := append(strings.Split(text, ":"), "", "")
	m := Mount{Source: parts[0], Target: path.Clean(cmp.Or(parts[1], parts[0])), ReadOnly: parts[2] == "ro"}
	if len(parts) > 5 || !path.IsAbs(m.Source) || !path.IsAbs(m.Target) || m.Target == "/" || within(m.Target, own) || !slices.Contains([]string{"", "ro", "rw"}, parts[2]) {
		return m, fmt.Errorf("%.200q is not SOURCE[:TARGET[:ro]], with absolute paths", text)
	}
	return m, nil
}
