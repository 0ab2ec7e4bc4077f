package transform

import (
	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Route is a transform as the job router reads it.
type Route struct {
	*Transform
	Universe int64        // that its UNIVERSE names, or 0
	Macros   *macro.Table // as they are defined for an empty ad
}

// LoadRoute reads the route that a knob holds.
func LoadRoute(cfg *config.Config, knob string) (*Route, error) {
	r := &Route{}
	var err error
	if r.Transform, err = (&Transform{name: knob, cfg: cfg, universe: &r.Universe}).load(); err != nil {
		return nil, err
	}
	r.Macros = On(classad.NewAd(), classad.Env{}).macros(cfg)
	// Its problems are ignored, since they may be for want of a job. Those that are not show when one is routed.
	reader := &macro.Reader{Table: r.Macros, Statement: func(string, source.Pos, *macro.Lines) bool { return true }}
	reader.Read(knob, r.text)
	return r, nil
}

// Requirements returns what must all be true of an ad for the transform to apply.
func (t *Transform) Requirements() []*classad.Expr { return t.requirements }
