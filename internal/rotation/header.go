package rotation

import (
	"fmt"
	"strconv"
	"strings"
)

// A Header is the text of the generic event that opens each file of the global event log.
type Header struct {
	Created  int64  // in Unix time
	ID       string // of this file alone
	Sequence int64  // from 1
	// Size and Events are this file's, and zero until it is rotated. Events leaves out the header.
	Size, Events int64
	// Offset and EventOffset are their sums over all earlier files. HTCondor seldom counts events, and then writes zero.
	Offset, EventOffset int64
	Keep                int64
}

const headerTitle = "Global JobLog:"

// String is of one length whatever the numbers, so that a header can be written over.
func (h Header) String() string {
	return fmt.Sprintf("%-256s", fmt.Sprintf("%s ctime=%d id=%s sequence=%d size=%d events=%d offset=%d event_off=%d max_rotation=%d creator_name=<>",
		headerTitle, h.Created, h.ID, h.Sequence, h.Size, h.Events, h.Offset, h.EventOffset, h.Keep))
}

// ParseHeader reports whether the text of a generic event is a header.
func ParseHeader(text string) (h Header, ok bool) {
	rest, ok := strings.CutPrefix(text, headerTitle)
	if !ok {
		return h, false
	}
	numbers := map[string]*int64{
		"ctime": &h.Created, "sequence": &h.Sequence, "size": &h.Size, "events": &h.Events,
		"offset": &h.Offset, "event_off": &h.EventOffset, "max_rotation": &h.Keep,
	}
	for field := range strings.FieldsSeq(rest) {
		if name, value, _ := strings.Cut(field, "="); name == "id" {
			h.ID = value
		} else if number := numbers[name]; number != nil {
			*number, _ = strconv.ParseInt(value, 10, 64) // what is no number says nothing
		}
	}
	return h, true
}
