// Package wire is how the parts talk: the protobuf services, the sockets that carry them,
// and the identity of whoever is at the other end.
//
//	server.go      a daemon's server; proof.go, what a caller has shown it; ports.go, where it listens
//	handshake.go   the pace of its TLS handshakes; probation.go, what a stranger may cost it
//	share.go       the ways in from its own process, and for another protocol on its port
//	connect.go     a client; socket_*.go and pipe_windows.go, on this machine; remote.go, to another
//	standby.go     how a manager that does not lead points the way; flock.go, callers from other pools
//	starter.go     how the daemon for local jobs is told from the startd
//	batch.go       many ads or messages in few; reports.go, those that may wait; buffers.go, gRPC's memory
//	parcels.go     bytes in a call; frames.go, several channels in one
//	ads.go         what a machine may say of itself
//	verbs.go       the commands that daemons obey; drain.go, a startd's; refusals.go, a schedd's answers that may pass
package wire

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative schedd.proto parallel.proto pool.proto claims.proto urls.proto delegate.proto spool.proto attach.proto logs.proto workflows.proto explain.proto sharing.proto admin.proto failover.proto events.proto grid.proto pilots.proto flock.proto overview.proto
