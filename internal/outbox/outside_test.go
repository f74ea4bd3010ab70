//go:build outside

package outbox_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// judges prints a line for each message, and then for a spoilt copy of it.
const judges = `
const modules = process.argv[1];
const validate = require(modules + "/@learninglocker/xapi-validation").default;
const { Webhook } = require(modules + "/standardwebhooks");
const { secret, hooks, statements } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const judge = (check) => {
  try {
    check();
    return "good";
  } catch (error) {
    return "bad: " + error.message;
  }
};
const checkStatement = (statement) => {
  const warnings = validate(statement);
  if (warnings.length) throw new Error(JSON.stringify(warnings));
};
for (const { Body, Header } of hooks) {
  const headers = Object.fromEntries(Object.entries(Header).map(([name, values]) => [name, values[0]]));
  console.log(judge(() => new Webhook(secret).verify(Body, headers)));
  console.log(judge(() => new Webhook(secret).verify(Body + " ", headers)));
}
for (const { Body } of statements) {
  console.log(judge(() => checkStatement(JSON.parse(Body))));
  console.log(judge(() => checkStatement({ ...JSON.parse(Body), id: "1" })));
}
`

func TestOtherLibrariesAcceptTheStatementsAndTheSignatures(t *testing.T) {
	c := completed(t)
	c.drive("c", "Trainee 8", "collision")
	c.drive("d", `Élève "9" <&> 九`)
	c.drive("e", "d-17")
	c.edit("d", journal.Edit{Scenario: new("Hills & bends #2, B+E / 100% æ")})
	c.edit("e", journal.Edit{Scenario: new("")})
	c.fail("a")
	c.work()

	hooks, statements := c.hook.Taken(), c.lrs.Taken()
	input, err := json.Marshal(map[string]any{"secret": testkit.WebhookSecret, "hooks": hooks, "statements": statements})
	testkit.Check(t, err)
	output := testkit.Tool(t, input, "node", "-e", judges, filepath.Join(testkit.Root(), ".ci", "node_modules"))
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	if len(hooks) != 9 || len(statements) != 9 || len(lines) != 36 {
		t.Fatalf("%d webhooks and %d statements gave %q", len(hooks), len(statements), lines)
	}
	for i, message := range append(hooks, statements...) {
		if asSent, spoilt := lines[2*i], lines[2*i+1]; asSent != "good" || spoilt == "good" {
			t.Errorf("%s is %s, and its spoilt copy is %s", message.Body, asSent, spoilt)
		}
	}
}

func TestResultsGoOutOfABucket(t *testing.T) {
	c := newCentre(t)
	bucket := blob.Bucket{URL: "s3://drives/results", Endpoint: testkit.MinIO(t)}
	machine := func() *store.Store {
		files, err := store.OpenBucket(t.Context(), bucket, t.TempDir())
		testkit.Check(t, err)
		return files
	}
	c.ingester = c.idle.InStore(machine())
	c.change(school)
	for range 2 {
		p := c.openIn(machine(), c.webhook(), c.xapi())
		testkit.Check(t, p.Note(t.Context(), true))
		c.running = append(c.running, p)
	}
	c.drive("a", "Trainee 7")
	c.drive("b", "Trainee 7")
	c.expect(`trainee-7 passed a`, `trainee-7 passed b`, `trainee-7 completed basic`)
	c.fail("a")
	c.expect(`void trainee-7 passed a`, `trainee-7 failed a`, `void trainee-7 completed basic`)

	c.edit("a", journal.Edit{Undo: 1})
	testkit.Check(t, c.running[0].Note(t.Context(), false))
	c.purge("a")
	c.purge("b")
	testkit.Check(t, c.running[1].Forget(t.Context(), seven.ID))
	c.expect()
	for _, folder := range []string{"outbox/webhook/waiting", "outbox/webhook/people", "sessions"} {
		if left, err := c.ingester.Store().Blobs().List(folder); err != nil || len(left) > 0 {
			t.Errorf("%s has %q: %v", folder, left, err)
		}
	}
}
