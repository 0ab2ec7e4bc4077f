// Package network has only tests: the real binary on several machines, whose daemons and wires fail.
//
// A machine is a set of Linux namespaces, so the tests need root, and change nothing of the host's network.
//
//	lab_linux_test.go        machines, their wires, and NAT
//	machine_linux_test.go    a machine's daemons and users
//	chaos_linux_test.go      2,000 jobs through random kills and partitions
//	relay_linux_test.go      machines that cannot reach each other
//	lease_linux_test.go      partitions
//	transfer_linux_test.go   restarts during a transfer, the cache, and big files
//
// Run them with -v for the figures. The flag -seed chooses other faults.
package network
