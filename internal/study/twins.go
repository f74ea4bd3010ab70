package study

import (
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Twins finds the sessions that may be one drive, as when a file was sent again with a
// corrected profile. Each of them would count in a mean. The zero value has seen none.
type Twins struct{ seen map[twinKey]bool }

type twinKey struct {
	name, driver string
	startedAt    int64
	seconds      float64
}

// TwinRemark is what to say of a session for which Add returns true.
const TwinRemark = "the same name, driver, start and length as an earlier one, so it may be a second copy that counts twice"

// Add reports whether an earlier session is a twin of this one. Only one with a name can be, as
// every file's has.
func (t *Twins) Add(info *session.Info) bool {
	if info.Name == "" || info.Fork != nil {
		return false
	}
	if t.seen == nil {
		t.seen = map[twinKey]bool{}
	}
	key := twinKey{name: info.Name, driver: info.Driver, startedAt: info.StartedAt.UnixMicro(), seconds: info.Duration}
	isTwin := t.seen[key]
	t.seen[key] = true
	return isTwin
}
