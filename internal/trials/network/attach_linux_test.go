package network

import "testing"

func TestAJobIsReachedThroughTheRelay(t *testing.T) {
	l := newLab(t)
	access := l.accessPoint("access", behindNAT)
	l.worker("worker", behindNAT)
	access.submit("talk", "echo first; until [ -e go ]; do sleep 0.05; done; $KUNTUR_CHIRP put go sent; echo last",
		"output = out\nstream_output = true\nwant_io_proxy = true\nqueue")
	got := access.user(`condor_ssh_to_job -auto-retry 1 'cat /proc/sys/kernel/hostname'
		until grep -qs first out; do sleep 0.05; done
		condor_tail 1
		condor_ssh_to_job 1 'echo chirped >word && mv word go' || true
		kuntur logs -f 1
		cat sent`)
	if want := "worker\nfirst\nfirst\nlast\nchirped"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
