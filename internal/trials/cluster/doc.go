// Package cluster tests Kuntur's use of other systems against the real ones: pilots, grid jobs and routes on a
// one-node Slurm, and pilots on a Kubernetes API server. The tests share those servers, and one set of
// namespaces with only loopback. They need root.
package cluster
