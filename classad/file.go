package classad

// A Format is a way of writing a sequence of ads.
type Format uint8

// The formats of a file of ads.
const (
	Auto      Format = iota // for reading: whichever the text turns out to be. Written, it is Old.
	Old                     // condor_q -long: an attribute a line, and a blank line after each ad
	New                     // condor_q -long:new
	JSON                    // condor_q -json
	JSONLines               // condor_q -jsonl: an ad a line
	XML                     // condor_q -xml
)
