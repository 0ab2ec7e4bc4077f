package startd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/transfer/urls"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// urlSettings is what the configuration says of transfers by URL.
type urlSettings struct {
	enabled, signs                  bool
	programs                        []string
	timeout, lifetime, describeTime time.Duration
	retries                         int64
}

func (k *knobs) urlSettings() urlSettings {
	seconds := func(name string) time.Duration { return max(config.Read(k, k.Seconds, name), time.Second) }
	return urlSettings{
		enabled: config.Read(k, k.Bool, "ENABLE_URL_TRANSFERS"), signs: config.Read(k, k.Bool, "SIGN_S3_URLS"), programs: k.List("FILETRANSFER_PLUGINS"),
		timeout: seconds("URL_TRANSFER_TIMEOUT"), retries: config.Read(k, k.Int, "URL_TRANSFER_RETRIES"),
		lifetime: seconds("MAX_FILE_TRANSFER_PLUGIN_LIFETIME"), describeTime: seconds("FILETRANSFER_PLUGIN_CLASSAD_TIMEOUT"),
	}
}

// A handler is what transfers the URLs of a method: a plug-in, or with no program, the job's file delegate.
type handler struct {
	program  string
	multiple bool // it takes a list of files
	brought  bool // by the job
	local    bool // it is the built-in one for file://
}

// A catalogue is what the machine can transfer. It does not change.
type catalogue struct {
	handlers map[string]handler // by method
	ad       *classad.Ad
}

// describe adds its attributes to a machine's ad, but replaces none.
func (c *catalogue) describe(machine job.Packed) job.Packed {
	return machine + job.Pack(c.ad.All()).Filter(func(name string) bool { _, has := machine.Text(name); return !has })
}

// A finding is what came of asking one of the site's plug-ins.
type finding struct {
	urls.Description
	err error
}

// catalogue takes what is known so far: a finding for each plug-in, of which the last outranks the others.
func (u urlSettings) catalogue(findings []finding) *catalogue {
	c := &catalogue{handlers: map[string]handler{"file": {local: true}, "http": {}, "https": {}}, ad: classad.NewAd()}
	var faults []string
	for i, found := range findings {
		if found.err != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", u.programs[i], found.err))
		}
		for _, method := range found.Methods {
			c.handlers[method] = handler{program: u.programs[i], multiple: found.Multiple}
		}
		for name, expr := range found.Attributes.All() {
			c.ad.Set(name, expr)
		}
	}
	methods := slices.Collect(maps.Keys(c.handlers))
	if u.signs {
		methods = append(methods, "s3", "gs")
	}
	if slices.Sort(methods); u.enabled {
		c.ad.SetValue("HasFileTransferPluginMethods", classad.String(strings.Join(slices.Compact(methods), ",")))
		c.ad.SetValue("HasJobTransferPlugins", classad.Bool(true))
	}
	if faults != nil {
		c.ad.SetValue("FileTransferPluginErrors", classad.String(strings.Join(faults, "; ")))
	}
	return c
}

// findPlugins asks the site's plug-ins what they can do, all at once. It waits only briefly, and the machine's ad
// gains the methods of a slow one later.
func (s *startd) findPlugins() {
	const briefly = 500 * time.Millisecond
	s.catalogued = make(chan struct{})
	if s.catalogue.Store(s.tuned().urls.catalogue(nil)); !s.tuned().urls.enabled || len(s.tuned().urls.programs) == 0 {
		close(s.catalogued)
		return
	}
	var asking sync.WaitGroup
	var mu sync.Mutex
	findings := make([]finding, len(s.tuned().urls.programs))
	for i, program := range s.tuned().urls.programs {
		asking.Go(func() {
			description, err := s.examine(program, math.MaxInt64-uint64(i))
			if err != nil {
				s.env.Logger.Warn("a file transfer plug-in is at fault", "plugin", program, "error", err)
			}
			mu.Lock()
			defer mu.Unlock()
			findings[i] = finding{description, err}
			s.catalogue.Store(s.tuned().urls.catalogue(findings))
			flow.Signal(s.redescribe)
		})
	}
	go func() { asking.Wait(); close(s.catalogued) }()
	select {
	case <-s.catalogued:
	case <-time.After(briefly):
	}
}

// examine runs a plug-in as a stranger's job would run, under a claim that is nobody's. It returns the methods that work.
func (s *startd) examine(program string, claim uint64) (described urls.Description, _ error) {
	if !filepath.IsAbs(program) {
		return described, errors.New("FILETRANSFER_PLUGINS must give its absolute path")
	}
	p, done, err := s.strangerPorter(claim, s.tuned().urls.describeTime)
	if err != nil {
		return described, err
	}
	defer done()
	ended, err := p.call(s.ctx, handler{program: program}, "-classad")
	if err != nil {
		return described, err
	}
	reply, err := p.step(s.ctx, &wire.URLTask{Step: wire.URLTask_DEBRIEF}, nil)
	if err != nil {
		return described, err
	}
	if ended.fault != "" {
		return described, errors.New("with -classad, it " + ended.explain(reply.Urls.GetComplaint()))
	}
	if described, err = urls.Describe(reply.Urls.GetPrinted()); err != nil {
		return described, err
	}
	described.Methods = slices.DeleteFunc(described.Methods, func(method string) bool {
		failed := p.test(handler{program: program, multiple: described.Multiple}, strings.ToUpper(method)+"_TEST_URL")
		err = cmp.Or(err, failed)
		return failed != nil
	})
	return described, err
}

// test fetches the URL that a knob gives, if it gives one.
func (p porter) test(with handler, knob string) error {
	address := p.env.Config.Get(knob)
	if address == "" {
		return nil
	}
	reply, err := p.throughPlugin(p.ctx, with, &wire.URLTask{Files: []*wire.URLFile{{Url: address, Item: "test"}}})
	if err == nil && reply.Failure != nil {
		err = fmt.Errorf("with %s, %s", knob, reply.Failure.Reason)
	}
	return err
}
