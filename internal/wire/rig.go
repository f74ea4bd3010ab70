package wire

import "github.com/tacho-telemetry/tacho"

// A session's rig and reports were once unknown fields, which a sender could use for
// data of its own. So a value that does not have their form is still an unknown
// field, and is no reason to refuse a batch.

// readRig sets a session's rig if decode gives a valid one.
func readRig(s *tacho.Session, decode func(*string) error) {
	var rig string
	if err := decode(&rig); err != nil {
		return
	}
	if tacho.CheckText(rig) == nil {
		s.Rig = rig
	}
}

// readReports sets what a session reports if decode gives a valid list. An empty
// list does not become nil, since that would mean that it is not known.
func readReports(s *tacho.Session, decode func(*[]string) error) {
	var kinds []string
	if err := decode(&kinds); err != nil {
		return
	}
	for _, kind := range kinds {
		if tacho.CheckTag(kind) != nil {
			return
		}
	}
	s.Reports = append([]string{}, kinds...)
}
