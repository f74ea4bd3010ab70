package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// A rule on a series that does not exist never fires, and promtool cannot tell.
// Each must be there from the start, or increase() would miss its first event.
func TestEveryMetricOfTheAlertsAndTheManualIsServed(t *testing.T) {
	s := serve(t)
	var metrics string
	testkit.Eventually(t, "the backlog", func() bool {
		_, body := s.get(t, "/metrics")
		metrics = string(body)
		return strings.Contains(metrics, "\ntacho_backlog_bytes")
	})
	for file, pattern := range map[string]string{
		"deploy/prometheus/alerts.yaml": `\b((?:tacho|go|process)_\w+)(?:\{(.*?)\})?`,
		"docs/operations.md":            "`(tacho_[a-z_]+)`()",
	} {
		text, err := os.ReadFile(filepath.Join(testkit.Root(), file))
		testkit.Check(t, err)
		selectors := regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)
		if len(selectors) < 10 {
			t.Errorf("%s names only %v", file, selectors)
		}
		for _, selector := range selectors {
			name, label := selector[1], regexp.QuoteMeta(selector[2])
			if strings.HasPrefix(label, "code=") { // a status has its series once it has occurred
				label = `code="200"`
			}
			if !regexp.MustCompile(`(?m)^` + name + `(_count)?\b.*` + label).MatchString(metrics) {
				t.Errorf("%s names %s, which is not served", file, selector[0])
			}
		}
	}
}
