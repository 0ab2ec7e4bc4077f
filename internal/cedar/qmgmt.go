package cedar

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The calls of queue management.
const (
	callNewCluster         = 10002
	callNewProc            = 10003
	callDestroyCluster     = 10004
	callSet                = 10006
	callCommit             = 10007
	callGetInt             = 10009
	callGetString          = 10010
	callGetExpr            = 10011
	callDelete             = 10012
	callNextJob            = 10013
	callSendExecutable     = 10017
	callGetJob             = 10018
	callNextMatching       = 10020
	callSetMatching        = 10021
	callBegin              = 10023
	callAbort              = 10024
	callAllMatching        = 10026
	callSetFlagged         = 10027
	callClose              = 10028
	callSetOwner           = 10030
	callCommitFlagged      = 10031
	callSetMatchingFlagged = 10032
	callCapabilities       = 10036
	callSetFactory         = 10037
	callSendItems          = 10039
)

// The flags of a call that sets an attribute. The others ask for what the schedd always does, or for less.
const (
	flagNoReply = 1 << 1
	flagAudited = 1 << 3
	flagDryRun  = 1 << 5
)

// A queueRequest is one call. Each has only some of the fields.
type queueRequest struct {
	call       int64
	id         job.ID
	name       string // of an attribute, an owner or a file; or a projection
	value      string // an expression in the old syntax, or a digest
	constraint string // in the old syntax
	number     int64
	flags      byte
}

// readQueueRequest reads a call, but leaves its message open.
func readQueueRequest(s *stream.Stream) (r queueRequest) {
	number := func() int { return int(int32(s.Int())) }
	id := func() job.ID { return job.ID{Cluster: number(), Proc: number()} }
	switch r.call = s.Int(); r.call {
	case callSet, callSetFlagged:
		r.id, r.value, r.name = id(), s.Text(), s.Text()
	case callSetMatching, callSetMatchingFlagged:
		r.constraint, r.value, r.name = s.Text(), s.Text(), s.Text()
	case callGetInt, callGetString, callGetExpr, callDelete:
		r.id, r.name = id(), s.Text()
	case callGetJob:
		r.id = id()
	case callNewProc, callDestroyCluster, callSendItems:
		r.id.Cluster = number()
	case callNextJob:
		r.number = s.Int()
	case callNextMatching:
		r.number, r.constraint = s.Int(), s.Text()
	case callAllMatching:
		r.constraint, r.name = s.Text(), s.Text()
	case callSetOwner, callSendExecutable:
		r.name = s.Text()
	case callSetFactory:
		r.id.Cluster, r.number, r.name, r.value = number(), s.Int(), s.Text(), s.Text()
	}
	switch r.call {
	case callSetFlagged, callSetMatchingFlagged:
		r.flags = s.Byte()
	case callSendItems:
		s.Int() // flags, of which none is defined
	}
	return r
}

// A queueSession is a connection's run of transactions.
type queueSession struct {
	*call
	queue wire.QueueClient

	walk walk

	submit    *submission // or nil
	edits     []edit
	editBytes int
	// spoiled is why the transaction cannot commit. Only a commit's reply has room for words, so most calls keep their failure for it.
	spoiled error
}

// manageQueue serves calls until the client leaves, which drops what it has not committed.
func (c *call) manageQueue(ctx context.Context) error {
	q := &queueSession{call: c, queue: wire.NewQueueClient(c.services)}
	defer q.rollBack()
	defer q.walk.end()
	for q.More() {
		r := readQueueRequest(q.Stream)
		if r.call != callSendItems && q.Done() != nil || r.call == callClose {
			break
		}
		q.answer(ctx, r)
	}
	return q.Err()
}

func (q *queueSession) answer(ctx context.Context, r queueRequest) {
	switch r.call {
	case callCapabilities:
		q.PutAd("LateMaterialize = true\nLateMaterializeVersion = 2\nUseJobsets = false\n")
	case callBegin:
		q.PutInt(0)
	case callAbort:
		q.rollBack()
		q.PutInt(0)
	case callCommit, callCommitFlagged:
		q.commit(ctx)
	case callSetOwner:
		q.putResult(0, q.spoil(q.checkOwner(ctx, r.name)))
	case callNewCluster:
		q.newCluster(ctx)
	case callSendExecutable:
		q.takeProgram(ctx)
		return
	case callNewProc:
		q.newProc(r.id.Cluster)
	case callDestroyCluster:
		_ = q.spoil(fmt.Errorf("cluster %d was withdrawn, and a transaction is all or nothing", r.id.Cluster))
		q.putResult(0, q.submit.checkOpen(r.id.Cluster))
	case callSet, callSetFlagged:
		err := q.set(ctx, r)
		if r.flags&flagNoReply != 0 {
			return
		}
		q.putResult(0, err)
	case callDelete:
		r.value = "undefined"
		q.putResult(0, q.set(ctx, r))
	case callSetMatching, callSetMatchingFlagged:
		q.setMatching(ctx, r)
	case callSendItems:
		q.takeItems(r.id.Cluster)
	case callSetFactory:
		_ = q.spoil(q.submit.setFactory(r))
		q.PutInt(0)
	case callGetInt, callGetString, callGetExpr:
		q.getAttribute(ctx, r)
	case callGetJob:
		q.putJob(q.jobAd(ctx, r.id))
	case callNextJob, callNextMatching:
		q.nextJob(ctx, r.constraint, r.number != 0)
	case callAllMatching:
		q.allJobs(ctx, r)
	default:
		q.logger.Warn("an HTCondor client made a queue management call that is not served", "call", r.call, "user", q.user)
		q.putResult(0, q.spoil(fmt.Errorf("the queue management call %d is not served", r.call)))
	}
	_ = q.End() // the next read has the error
}

// errNoSuch is the answer about a job or an attribute that is not there.
var errNoSuch = errors.New("no such job or attribute")

// putResult writes a call's result, or else its failure, for which the protocol has only a number of Linux's.
func (q *queueSession) putResult(result int64, err error) {
	const noEntry, denied, invalid = 2, 13, 22
	switch {
	case err == nil:
		q.PutInt(result)
	case errors.Is(err, errNoSuch):
		q.PutInt(-1, noEntry)
	case status.Code(err) == codes.PermissionDenied:
		q.PutInt(-1, denied)
	default:
		q.PutInt(-1, invalid)
	}
}

// putFailure is [queueSession.putResult] for the two calls whose failures have words.
func (q *queueSession) putFailure(err error) {
	q.logger.Warn("an HTCondor client's transaction was refused", "user", q.user, "why", status.Convert(err).Message())
	var ad job.Changes
	ad.Text("ErrorReason", status.Convert(err).Message())
	q.putResult(0, err)
	q.PutAd(ad.Packed())
}

// spoil keeps the transaction's first error, and returns the one that it was given.
func (q *queueSession) spoil(err error) error {
	if q.spoiled == nil {
		q.spoiled = err
	}
	return err
}

func (q *queueSession) rollBack() {
	if q.submit != nil {
		q.submit.cancel()
	}
	q.submit, q.edits, q.editBytes, q.spoiled = nil, nil, 0, nil
}

func (q *queueSession) commit(ctx context.Context) {
	defer q.rollBack()
	ctx, stop := q.whileAwaited(ctx)
	defer stop()
	var ad job.Changes
	if q.spoiled == nil {
		var warning string
		if warning, q.spoiled = q.carryOut(ctx); warning != "" {
			ad.Text("WarningReason", warning)
		}
	}
	if q.spoiled != nil {
		q.putFailure(q.spoiled)
		return
	}
	q.PutInt(0)
	q.PutAd(ad.Packed())
}

// checkOwner refuses to act as anyone but the caller.
func (q *queueSession) checkOwner(ctx context.Context, name string) error {
	info, err := q.queue.Describe(ctx, &wire.DescribeRequest{})
	if err == nil && name != "" && name != q.user && name != info.Caller {
		return status.Errorf(codes.PermissionDenied, "%s cannot act as %.80s", q.user, name)
	}
	return err
}
