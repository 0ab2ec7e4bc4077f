package stream

// Stall sends a frame that adds nothing to the message that is being written. A peer that waits for that message starts its clock anew.
func (s *Stream) Stall() error {
	s.endFrame(0)
	return s.Flush()
}
