// Package sim holds only tests. They run the real queue, claim, slot and matching logic of a small pool on a
// pretended clock, disk and network, inflict faults drawn from a seed, and check the first four promises.
//
//	sim_test.go       the tests, and their flags
//	world_test.go     the clock, and the course of one seed
//	network_test.go   ordered streams that stall and break
//	schedd_test.go    the daemons' edges, as stand-ins; also startd_test.go and manager_test.go
//	faults_test.go    what goes wrong, and what users do
//	oracle_test.go    what must hold regardless
//	policy_test.go    jobs' policies and the steering of runs, and what must hold of them
//	parallel_test.go  the same for parallel jobs
//	grid_test.go      a world of its own: the queue, a gridmanager's engine and a resource
//
// A seed replays exactly at the same commit:
//
//	go test ./internal/sim -run Promises -v -seeds 10000
//	go test ./internal/sim -run Promises -v -seed 42
package sim
