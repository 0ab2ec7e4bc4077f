package cedar

import "testing"

func TestOneKeyCannotTakeAnothersPlaces(t *testing.T) {
	q := newQuota(2)
	first, second := q.takeNow("ana"), q.takeNow("ana")
	if first == nil || second == nil || q.takeNow("ana") != nil {
		t.Fatal("ana did not get just two places")
	}
	other := q.takeNow("ben")
	if other == nil {
		t.Fatal("ben got none")
	}
	waited := make(chan func())
	go func() { waited <- q.take(t.Context(), "ana") }()
	first()
	(<-waited)()
	second()
	if other(); len(q.byKey) != 0 {
		t.Errorf("it remembers %v", q.byKey)
	}
}
