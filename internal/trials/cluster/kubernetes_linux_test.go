package cluster

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const kubeconfigFormat = `{"apiVersion": "v1", "kind": "Config", "current-context": "trial",
"clusters": [{"name": "trial", "cluster": {"server": "https://127.0.0.1:%s", "insecure-skip-tls-verify": true}}],
"users": [{"name": "trial", "user": {"token": %q}}],
"contexts": [{"name": "trial", "context": {"cluster": "trial", "user": "trial"}}]}`

// startKubernetes returns the KUBECONFIG of an API server with the controllers of Jobs and of garbage. It has no node.
func startKubernetes(t *testing.T, dir string) string {
	t.Helper()
	testpool.Need(t, "kube-apiserver", "kube-controller-manager", "kubectl")
	in := func(name string) string { return filepath.Join(dir, name) }
	etcd, port, token := testpool.StartEtcd(t), testpool.FreePort(t), rand.Text()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	check(t, os.WriteFile(in("key"), pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	check(t, os.WriteFile(in("tokens"), []byte(token+",trial,1,system:masters\n"), 0o600))
	check(t, os.WriteFile(in("kubeconfig"), fmt.Appendf(nil, kubeconfigFormat, port, token), 0o644))
	start := func(ready string, argv ...string) {
		log, err := os.Create(in(argv[0] + ".log"))
		check(t, err)
		defer log.Close()
		server := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		server.Stdout, server.Stderr = log, log
		check(t, server.Start())
		said := func() string { text, _ := os.ReadFile(log.Name()); return string(text) }
		t.Cleanup(func() {
			if _ = server.Wait(); t.Failed() { // the test's end has killed it
				t.Logf("%s said:\n%s", argv[0], said()[max(len(said())-1500, 0):])
			}
		})
		testpool.Await(t, argv[0], func() bool { return strings.Contains(said(), ready) })
	}
	start("all system priority classes are created successfully", "kube-apiserver", "--etcd-servers="+etcd.URL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--cert-dir="+in("certificates"),
		"--token-auth-file="+in("tokens"), "--service-account-key-file="+in("key"), "--service-account-signing-key-file="+in("key"),
		"--service-account-issuer=trial", "--service-cluster-ip-range=10.0.0.0/24", "--endpoint-reconciler-type=none",
		"--disable-admission-plugins=ServiceAccount", "--enable-priority-and-fairness=false")
	start("", "kube-controller-manager", "--kubeconfig="+in("kubeconfig"), "--controllers=job,garbagecollector", "--leader-elect=false", "--secure-port=0")
	return "KUBECONFIG=" + in("kubeconfig")
}

type pod struct {
	Metadata struct{ Name string }
	Spec     struct {
		Containers []struct {
			Command      []string
			Env          []struct{ Name, Value string }
			VolumeMounts []struct{ Name, MountPath string }
		}
		Volumes []struct {
			Name   string
			Secret struct{ SecretName string }
		}
	}
}

// awaitPod returns the one pod that waits for a node, once its Job is whole.
func awaitPod(t *testing.T, p *testpool.Pool, c controller, launches int) (found pod) {
	t.Helper()
	testpool.Await(t, "a pilot to be queued", func() bool {
		parts := strings.Split(c.said(), "Starting 1 pilot")
		return len(parts) > launches && strings.Contains(parts[launches], "1 queued,")
	})
	var pods struct{ Items []pod }
	check(t, json.Unmarshal([]byte(sh(t, p, "kubectl get pods -n lab --field-selector=status.phase=Pending -o json")), &pods))
	if len(pods.Items) != 1 {
		t.Fatalf("%d pods wait", len(pods.Items))
	}
	return pods.Items[0]
}

// runAsKubelet runs a pod's command to its end, with only the pod's variables, and its volumes below the pool's directory.
func (pod pod) runAsKubelet(t *testing.T, p *testpool.Pool) {
	t.Helper()
	container, replacements := pod.Spec.Containers[0], []string{"$$", "$"}
	for _, mount := range container.VolumeMounts {
		dir := filepath.Join(p.Dir, mount.Name)
		sh(t, p, "mkdir "+dir)
		replacements = append(replacements, mount.MountPath, dir)
	}
	for _, volume := range pod.Spec.Volumes {
		if secret := volume.Secret.SecretName; secret != "" {
			sh(t, p, "kubectl get secret -n lab "+secret+" -o jsonpath={.data.token} | base64 -d >"+volume.Name+"/token")
		}
	}
	expand := strings.NewReplacer(replacements...).Replace
	command := p.Command(container.Command[0])
	for _, word := range container.Command[1:] {
		command.Args = append(command.Args, expand(word))
	}
	command.Env = []string{"PATH=/usr/bin:/bin"}
	for _, variable := range container.Env {
		command.Env = append(command.Env, variable.Name+"="+expand(variable.Value))
	}
	_, err := rig.Output(command)
	check(t, err)
}

func (pod pod) report(t *testing.T, p *testpool.Pool, phase, end string) {
	t.Helper()
	p.Write("status.json", fmt.Sprintf(`{"status": {"phase": %q, "containerStatuses": [{"name": "pilot", "image": "i", "imageID": "", "state": {"terminated": %s}}]}}`, phase, end))
	sh(t, p, "kubectl patch pod -n lab --subresource=status --patch-file=status.json "+pod.Metadata.Name)
}

const podTemplate = `metadata:
  labels: {team: genomes}
spec:
  nodeSelector: {disk: fast}
  containers:
  - name: pilot
    image: lab.example/kuntur
    env: [{name: _CONDOR_STARTD_ATTRS, value: Cloud}, {name: _CONDOR_Cloud, value: "true"}]
`

func TestPilotsOnKubernetes(t *testing.T) {
	t.Parallel()
	testpool.NeedIsolation(t)
	p := testpool.NewPersonal(t, "alice", rig.Hosting()...)
	p = p.With(startKubernetes(t, p.Dir))
	sh(t, p, "kubectl create namespace lab")
	p.Write("pod.yaml", podTemplate)
	flags := []string{"--namespace=lab", "--context=trial", "--template=pod.yaml", briefIdle(), "--poll=1s", `--constraint=Owner != "$(HOME)"`}
	queueJobs(t, p, "executable = /bin/echo\narguments = $(Process)\noutput = out.$(Process)\nrequirements = Cloud\nqueue 3")
	c := control(t, p, "kubernetes", flags...)

	awaitPod(t, p, c, 1).report(t, p, "Failed", `{"exitCode": 1, "reason": "Error", "message": "no route to the manager"}`)
	c.await("failed: its container pilot exited with status 1: Error: no route to the manager")
	second := awaitPod(t, p, c, 2)
	check(t, c.Process.Kill())
	awaitOutput(t, p, "kuntur pilot status", "No `kuntur pilot` is running for this pool.")
	c = control(t, p, "kubernetes", flags...)
	c.await("Adopted 1 pilot.")

	second.runAsKubelet(t, p)
	checkOutputs(t, p, "out", 3)
	specs := sh(t, p, "kubectl get jobs,pods -n lab -o json")
	if contains(t, specs, `"team": "genomes"`, `"disk": "fast"`, `"cpu": "3"`, `"memory": "512Mi"`); strings.Contains(specs, "kuntur1-") {
		t.Errorf("a token is in:\n%s", specs)
	}
	second.report(t, p, "Succeeded", `{"exitCode": 0, "reason": "Completed"}`)
	awaitOutput(t, p, "kubectl get jobs,pods,secrets -n lab -o name", "")
	if strings.Contains(c.said(), "fail") || strings.Contains(c.said(), "Starting") {
		t.Error("the adopted pilot should have been the last, and ended well")
	}
}
