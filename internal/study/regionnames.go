package study

import "github.com/tacho-telemetry/tacho/internal/session"

// RegionNames returns the regions that a session's report can have visits to.
func (m *Measurer) RegionNames(info *session.Info) ([]string, error) {
	rules, err := m.Study.rulesFor(m.Archive, info.ID)
	if err != nil {
		return nil, err
	}
	return rules.RegionNames(info.Scenario), nil
}
