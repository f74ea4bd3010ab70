package study

import (
	"context"
	"fmt"
	"sync"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// Measurer measures drives under a study. Several goroutines may use one.
type Measurer struct {
	Archive *archive.Archive
	// OpenCatalog is called, on one goroutine at a time, only to find a driver's baseline drives.
	OpenCatalog func() (*catalog.Catalog, error)
	Study       *Study
	// AsDriven leaves out the instructors' corrections.
	AsDriven bool
	// Cache may be nil. With one, reports are shared, and nobody may change them.
	Cache *Cache

	// mu guards the fields below, and the call of OpenCatalog.
	mu    sync.Mutex
	namer *roster.Namer
	// alphas has a function for each baseline that has been needed, which reads it only once.
	alphas map[baselineKey]func() (*float64, error)
}

// baselineKey names one driver's drives with some metadata.
type baselineKey struct{ driver, metadata string }

// Named returns a session under the one name that all its driver's spellings have, so
// that a person counts once.
func (m *Measurer) Named(info *session.Info) (*session.Info, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.namer == nil {
		people, err := m.Archive.Roster().Current()
		if err != nil {
			return nil, err
		}
		m.namer = people.NewNamer()
	}
	named := *info
	named.Driver = m.namer.Name(info.Driver)
	return &named, nil
}

// RulesOf returns the rules that a session is measured by: the study's, or else its own.
func (m *Measurer) RulesOf(id string) (*perf.Rules, error) { return m.Study.rulesFor(m.Archive, id) }

// Measure returns a session's report, with its visits to the regions. It fails with
// archive.ErrRecording for a drive that has not ended.
func (m *Measurer) Measure(ctx context.Context, info *session.Info) (*perf.Report, error) {
	rules, err := m.RulesOf(info.ID)
	if err != nil {
		return nil, err
	}
	alpha, err := m.alpha(ctx, info, rules.SteeringBaseline(info.Scenario))
	if err != nil {
		return nil, fmt.Errorf("its steering baseline: %w", err)
	}
	measure := func(drive *perf.Drive, rules *perf.Rules) *perf.Report {
		drive.SteeringAlpha = alpha
		if m.Study != nil {
			drive.Lenient = false // A study treats the first release's drives as it does the others.
		}
		return perf.Measure(drive, rules)
	}
	question := []any{"report", versionOf(info), rules, alpha, m.Study != nil, m.AsDriven}
	return cached(m.Cache, question, sizeByJSON, func() (*perf.Report, error) {
		return m.Archive.Examine(ctx, info.ID, archive.Examination{Rules: rules, AsDriven: m.AsDriven, Measure: measure})
	})
}

// PartialRemark is what to say of a drive whose report has a measure or a fault as partial.
func PartialRemark(name string) string {
	return name + " is taken from under 90% of the drive, since its expression has no value in the rest"
}

// alpha returns that of the baseline of a session's driver, or nil if there is none.
func (m *Measurer) alpha(ctx context.Context, info *session.Info, metadata map[string]string) (*float64, error) {
	if metadata == nil {
		return nil, nil
	}
	if info.Driver == "" {
		// Nobody knows who drove, so the drive can be only its own baseline.
		if !hasMetadata(info, metadata) {
			return nil, nil
		}
		return m.alphaOf(ctx, []*session.Info{info})
	}

	key := baselineKey{driver: info.Driver, metadata: fmt.Sprintf("%q", metadata)}
	m.mu.Lock()
	if m.alphas == nil {
		m.alphas = map[baselineKey]func() (*float64, error){}
	}
	if m.alphas[key] == nil {
		m.alphas[key] = sync.OnceValues(func() (*float64, error) {
			baselines, err := m.baselines(ctx, key.driver, metadata)
			if err != nil {
				return nil, err
			}
			return m.alphaOf(ctx, baselines)
		})
	}
	read := m.alphas[key]
	m.mu.Unlock()
	return read()
}

// baselines returns a driver's drives with some metadata. They need not be among those
// that are measured, so that choosing fewer drives changes no number.
func (m *Measurer) baselines(ctx context.Context, driver string, metadata map[string]string) ([]*session.Info, error) {
	m.mu.Lock()
	index, err := m.OpenCatalog()
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	filter := catalog.Filter{Drivers: []string{driver}, Statuses: []tacho.Status{tacho.Complete, tacho.Interrupted}}
	ids, err := index.IDs(ctx, filter)
	if err != nil {
		return nil, err
	}
	var baselines []*session.Info
	for _, id := range ids {
		s, err := m.Archive.Load(ctx, id, session.Parts{})
		if err != nil {
			return nil, err
		}
		if hasMetadata(s.Session, metadata) {
			baselines = append(baselines, s.Session)
		}
	}
	return baselines, nil
}

func hasMetadata(info *session.Info, wanted map[string]string) bool {
	scalars := session.Scalars(info.Metadata)
	for key, text := range wanted {
		scalar, has := scalars[key]
		written, isJSON := session.ParseScalar(text) // So 0.10 is the number 0.1 too, as it is in a filter.
		matches := scalar.Text == text || (isJSON && scalar.Text == written.Text)
		if !has || !matches {
			return false
		}
	}
	return true
}

func (m *Measurer) alphaOf(ctx context.Context, baselines []*session.Info) (*float64, error) {
	question := []any{"alpha", m.AsDriven}
	var ids []string
	for _, info := range baselines {
		question = append(question, versionOf(info))
		ids = append(ids, info.ID)
	}
	return cached(m.Cache, question, sizeByJSON, func() (*float64, error) { return m.readAlpha(ctx, ids) })
}

// readAlpha reads some drives, one at a time.
func (m *Measurer) readAlpha(ctx context.Context, ids []string) (*float64, error) {
	var failure error
	alpha := perf.SteeringAlpha(func(yield func(*perf.Drive) bool) {
		for _, id := range ids {
			var drive *perf.Drive
			keep := func(d *perf.Drive, _ *perf.Rules) *perf.Report {
				drive = d
				return nil
			}
			how := archive.Examination{Rules: perf.DefaultRules(), AsDriven: m.AsDriven, Measure: keep}
			if _, err := m.Archive.Examine(ctx, id, how); err != nil {
				failure = fmt.Errorf("the session %s: %w", id, err)
				return
			}
			if !yield(drive) {
				return
			}
		}
	})
	return alpha, failure
}
