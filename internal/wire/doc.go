// Package wire is how the parts talk: the protobuf services, the sockets that carry them,
// and the identity of whoever is at the other end.
package wire

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative schedd.proto parallel.proto pool.proto claims.proto urls.proto delegate.proto spool.proto attach.proto logs.proto workflows.proto explain.proto sharing.proto admin.proto failover.proto events.proto grid.proto pilots.proto flock.proto overview.proto
