package containers

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strconv"
	"testing"
)

// serveImage starts a registry that has a directory as the image andes, and returns its address. The image's
// entry point runs a program that it is given, and otherwise says "entry".
func serveImage(t *testing.T, dir, label string) string {
	t.Helper()
	layer, err := exec.CommandContext(t.Context(), "tar", "-C", dir, "-c", ".").Output()
	check(t, err)
	digest := func(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
	config := fmt.Appendf(nil, `{"architecture": %q, "os": "linux", "rootfs": {"type": "layers", "diff_ids": [%q]}, "config": {
		"Env": ["PATH=/bin", "FROM_IMAGE=yes"], "Cmd": ["usual"], "Labels": {"about": %q},
		"Entrypoint": ["/bin/sh", "-c", "case $1 in /*) export ENTERED=yes; exec \"$@\";; esac; echo entry \"$@\"", "sh"]}}`, runtime.GOARCH, digest(layer), label)
	const kind = "application/vnd.oci.image."
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": "%smanifest.v1+json",
		"config": {"mediaType": "%[1]sconfig.v1+json", "digest": %q, "size": %d}, "layers": [{"mediaType": "%[1]slayer.v1.tar", "digest": %[4]q, "size": %[5]d}]}`,
		kind, digest(config), len(config), digest(layer), len(layer))
	contents := map[string][]byte{
		"/v2/": {}, "/v2/andes/manifests/latest": manifest, "/v2/andes/manifests/" + digest(manifest): manifest,
		"/v2/andes/blobs/" + digest(config): config, "/v2/andes/blobs/" + digest(layer): layer,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		content, found := contents[request.URL.Path]
		if !found {
			http.Error(w, `{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}`, http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", kind+"manifest.v1+json")
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		w.Header().Set("Docker-Content-Digest", digest(content))
		_, _ = w.Write(content) // a client may hang up
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
