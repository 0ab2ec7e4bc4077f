package web

import (
	"context"
	"encoding/json"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
)

type event struct {
	Job  string          `json:"job"`
	At   moment          `json:"happened_at"`
	Type string          `json:"type"`
	Ad   json.RawMessage `json:"ad"`
}

func streamEvents(_ context.Context, r *request) (any, error) {
	ids := r.ids(r.list("ids")...)
	if r.mistake != nil {
		return nil, r.mistake
	} else if ids == nil {
		return nil, invalid.errorf("the call names no jobs").so("give some, as in ids=12.3,14")
	}
	ctx, err := r.openStream()
	if err != nil {
		return nil, err
	}
	format, _ := eventlog.ParseFormat("JSON") // it has that keyword
	for e, err := range r.pool.Events(ctx, ids) {
		if err != nil {
			return nil, err
		}
		var named struct{ MyType string }
		ad := asUTF8(format.Append(nil, e))
		if err = json.Unmarshal(ad, &named); err == nil {
			err = r.stream.send("event", event{job.ID{Cluster: e.Cluster, Proc: e.Proc}.String(), moment(e.Time.Unix()), named.MyType, ad})
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}
