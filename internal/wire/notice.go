package wire

import "github.com/tacho-telemetry/tacho"

// Names on the NATS server.
const (
	BatchSubjectPrefix = "tacho.batch." // then the session's id
	NoticeBucket       = "TACHO_SESSIONS"
)

// UnknownDrive stands in a notice's key when a batch is too malformed to give
// its drive token.
const UnknownDrive = "unknown"

// Notice tells a sampler what the store holds of its drive.
type Notice struct {
	ID     string       `json:"id"`
	Status tacho.Status `json:"status"`
	// Batches counts those stored with no hole, and Samples what they hold.
	Batches int `json:"batches"`
	Samples int `json:"samples"`
	// Revision rises with each batch and each edit.
	Revision int    `json:"revision"`
	Error    string `json:"error"`
	// Awaits is set with the Error of a refused batch that left a hole. Both go
	// when Batches reaches it.
	Awaits int `json:"awaits,omitempty"`
}

// NoticeKey returns the key of a drive's notice in NoticeBucket.
func NoticeKey(id, drive string) string { return id + "." + drive }
