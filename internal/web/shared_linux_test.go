package web_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestAPoolsTokenHasOnlyItsUsersRights(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		home, bobs := root.As("alice"), root.As("bob")
		check(t, home.Shell(`echo 'arguments = private' > private && chmod 600 private && mkdir -p .condor &&
			printf 'Private = "private"\nSUBMIT_ATTRS = Private\n' > .condor/user_config`).Run())
		alice := serve(t, home.With("PRIVATE=private", "_CONDOR_APPEND_RANK=42"))
		as := func(flags ...string) api {
			return alice.with(strings.TrimSpace(root.Run("condor_token_create", flags...)))
		}
		bob, reader := as("-identity", "bob"), as("-identity", "carol", "-authz", "READ")
		inBobs := func(text string) string { return jsonOf(object{"text": text, "dir": bobs.Dir}) }
		brief := as("-identity", "bob", "-lifetime", "3").send("GET changes", "")
		defer brief.Body.Close()
		alice.get("pool").has("user", "alice")
		bob.get("pool").has("user capacity.machines", "bob 1")
		bob.with(bob.token[:len(bob.token)-4]+"AAAA").expect(http.StatusUnauthorized, "GET changes", "")

		alice.submit(script("echo $ENV(PRIVATE); exec sleep 600") + "output = out\nqueue")
		bob.expect(http.StatusOK, "POST jobs", inBobs(script("id -un; exec sleep 600")+"output = out\naccounting_group = lab\nqueue"))
		alice.get("jobs/1.0").has("job.ad.Private job.ad.Rank", "private 42")
		bob.get("jobs/2.0").has("job.owner job.ad.Private job.ad.Rank job.ad.AccountingGroup", "bob - 0 lab.bob")
		alice.await("jobs/1.0/output", "text", "private\n")
		bob.await("jobs/2.0/output", "text", "bob\n")
		bob.expect(http.StatusForbidden, "GET jobs/1.0/output", "")
		alice.expect(http.StatusForbidden, "GET jobs/2.0/output", "")
		bob.refuses(http.StatusForbidden, "POST actions", `{"action": "remove", "batch": 1}`, "another user's")
		alice.refuses(http.StatusForbidden, "POST actions", `{"action": "hold", "ids": ["2.0"]}`, "another user's")
		bob.act(`{"action": "remove", "constraint": "true"}`).has("changed", "1")
		reader.get("batches").has("batches.*.owner", "bob alice")
		reader.expect(http.StatusForbidden, "POST jobs", inBobs(heldJobs+"queue"))

		private, ran := filepath.Join(home.Dir, "private"), filepath.Join(home.Dir, "ran")
		for _, lines := range []string{
			"include : " + private + "\nqueue", "include command : /bin/touch " + ran + "\nqueue", "include command into " + ran + " : /bin/true\nqueue",
			"queue from " + private, "queue from /bin/touch " + ran + " |", "queue matching " + home.Dir + "/*",
			"arguments = $ENV(PRIVATE)\nqueue", "getenv = true\nqueue", "getenv = PRIV*\nqueue", "copy_to_spool = true\nqueue",
		} {
			bob.refuses(http.StatusBadRequest, "POST jobs", inBobs(heldJobs+lines), "cannot reach your")
		}
		if _, err := os.Lstat(ran); err == nil {
			t.Error("the server ran a command of bob's")
		}
		bob.refuses(http.StatusBadRequest, "POST jobs", jsonOf(object{"text": heldJobs + "queue"}), "absolute")

		// Once a job has ended, its output is in whichever file it names.
		cluster := bob.expect(http.StatusOK, "POST jobs", inBobs("executable = /bin/true\noutput = mine\nleave_in_queue = true\nqueue")).at("clusters.0")
		bob.await("jobs/"+cluster, "job.state", "completed")
		bobs.Run("condor_qedit", cluster, "Out", `"`+private+`"`)
		for _, a := range []api{alice, bob} {
			a.get("jobs/"+cluster+"/output").has("text", "").mentions("note", "that bob starts")
		}

		check(t, bobs.Shell("umask 077 && echo "+strings.Repeat("x", 30)+" > token").Run())
		if said, err := root.Command("kuntur", "web", "--token-file", filepath.Join(bobs.Dir, "token")).CombinedOutput(); !strings.Contains(string(said), "belongs to another user") {
			t.Errorf("with bob's token file, root's server said %s(error: %v)", said, err)
		}

		home.Write("a.dag", "JOB a {\n"+heldJobs+"}\n")
		home.Run("condor_submit_dag", "a.dag")
		dag := "jobs/" + alice.get("batches?owner=alice&limit=1").at("batches.0.id")
		alice.await(dag+"/dag", "counts.held", "1")
		bob.refuses(http.StatusForbidden, "GET "+dag+"/dag", "", "that alice starts")
		bob.refuses(http.StatusForbidden, "GET "+dag+"/why?node=a", "", "that alice starts")
		bob.get(dag+"/why").has("total", "1")

		if said, err := io.ReadAll(brief.Body); err != nil || !strings.Contains(string(said), `"kind":"no_token"`) {
			t.Errorf("a stream whose token expired had\n%s(error: %v)", said, err)
		}

		// A second token gets a user no more room, and takes none from others.
		for range 32 {
			reader.stream("changes")
		}
		as("-identity", "carol").refuses(http.StatusTooManyRequests, "GET changes", "", "limit of 32")
		bob.stream("changes")
	})
}
