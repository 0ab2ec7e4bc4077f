// Package files is the dialogue in which HTCondor's clients send or take one job's files. It touches no disk.
//
//	sender                                   receiver
//	whether this is final, and an ad    ->
//	for each entry: its kind; its name  ->
//	  after the first name, each side asks the other for leave to go on, the sender first
//	  its mode; a file's size and bytes ->
//	the kind that ends the list         ->
//	an ad with its verdict              ->
//	                                    <-   an ad with its verdict
//
// Only a verdict, or a refusal of leave, has room for words that a client prints.
package files

import (
	"cmp"
	"errors"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// The kinds of entry. A file may ask to be encrypted or not, which changes nothing where all is.
const (
	kindEnd, kindFile, kindEncrypted, kindClear, kindProxy, kindDirectory = 0, 1, 2, 3, 4, 6
)

const (
	// missingMode stands for the mode of a file that the sender cannot find. An empty file follows it.
	missingMode = 1 << 24
	// emptyMark stands for the bytes of an empty file.
	emptyMark = 666
	// pieceBytes is how much of a file goes in each message.
	pieceBytes = 256 << 10

	// The results in the answer to a request for leave.
	leaveRefused, leavePending, leaveForAll = -1, 0, 2
	// patienceSeconds is how long the peer is told that it may take over that answer.
	patienceSeconds = 300
)

// Unlimited is the ceiling of a transfer that has none.
const Unlimited = -1

// result reads a message that is an ad with a Result, and returns that with the reason for a failure.
func result(s *stream.Stream) (int64, error) {
	ad := s.Ad()
	if s.Done() != nil {
		return leaveRefused, s.Err()
	}
	if _, present := ad.Text("Result"); !present {
		s.Malformed("an ad in a transfer has no Result")
		return leaveRefused, s.Err()
	}
	has := job.Of(ad)
	return has.Int("Result"), errors.New(cmp.Or(strings.ReplaceAll(has.Text("HoldReason"), "|Error: ", ""), "the client gave no reason"))
}

func putResult(s *stream.Stream, ad *job.Changes, success int64, failure error) {
	if failure == nil {
		ad.Int("Result", success)
	} else {
		ad.Int("Result", -1)
		ad.Bool("TryAgain", false)
		ad.Text("HoldReason", failure.Error())
	}
	s.PutAd(ad.Packed())
	_ = s.End() // the error stays
}

func askLeave(s *stream.Stream) error {
	s.PutInt(patienceSeconds)
	_ = s.End() // the error stays
	for {
		switch answer, reason := result(s); {
		case answer < leavePending:
			return reason
		case answer == leaveForAll:
			return nil
		case answer != leavePending:
			s.Malformed("leave to transfer is given as %d", answer)
		}
	}
}

func giveLeave(s *stream.Stream, ceiling int64, refusal error) {
	s.Int() // how long the peer would wait
	_ = s.Done()
	var ad job.Changes
	ad.Int("MaxTransferBytes", ceiling)
	putResult(s, &ad, leaveForAll, refusal)
}

// verdict reads the peer's.
func verdict(s *stream.Stream) error {
	if answer, reason := result(s); answer != 0 {
		return reason
	}
	return nil
}

// PutVerdict tells the peer how a transfer went.
func PutVerdict(s *stream.Stream, failure error) { putResult(s, &job.Changes{}, 0, failure) }
