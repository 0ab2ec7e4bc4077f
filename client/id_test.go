package client

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestJSONHasIDsAsUsersWriteThem(t *testing.T) {
	ids := []JobID{{12, 3}, {7, AllProcs}}
	text, _ := json.Marshal(ids)
	var back []JobID
	if err := json.Unmarshal(text, &back); err != nil || string(text) != `["12.3","7"]` || !slices.Equal(back, ids) {
		t.Errorf("%v became %s, and then %v (%v)", ids, text, back, err)
	}
}
