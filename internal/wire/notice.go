package wire

import "github.com/tacho-telemetry/tacho"

// BatchSubjectPrefix followed by a session's id is the JetStream subject of its batches.
const BatchSubjectPrefix = "tacho.batch."

// NoticeBucket is the key-value bucket that holds the notices.
const NoticeBucket = "TACHO_SESSIONS"

// UnknownDrive stands in a notice's key when a batch is too malformed to give
// its drive token.
const UnknownDrive = "unknown"

// Notice tells a sampler what the store holds of its drive.
type Notice struct {
	ID string `json:"id"`
	// Status is the drive's own. It is tacho.Deleted only when the sender has
	// nothing more to give, since a sender may drop its copy on that status.
	Status tacho.Status `json:"status"`
	// Batches counts the batches that are stored with no hole before them.
	Batches int `json:"batches"`
	// Samples counts the trainee's samples in those batches.
	Samples int `json:"samples"`
	// Revision rises with each batch and each edit.
	Revision int `json:"revision"`
	// Error says why a batch was refused, or why some are set aside.
	Error string `json:"error"`
	// Awaits is set with the Error of a refused batch that left a hole. Both are
	// cleared when Batches reaches it.
	Awaits int `json:"awaits,omitempty"`
	// Refusals counts the refused batches for as long as there is an Error. It tells a
	// new refusal from an old one in the same words.
	Refusals int `json:"refusals,omitempty"`
	// Deleted says that the session is deleted. Unless it is purged too, it still
	// takes batches, and can be restored.
	Deleted bool `json:"deleted,omitempty"`
	// Purged says that this drive's session is erased for good.
	Purged bool `json:"purged,omitempty"`

	// Score is that of a sealed session, as its edits leave it, or nil if it has none.
	// It is a pointer, so == does not tell whether two notices say the same.
	Score *float64 `json:"score"`
	// Verdict is "passed", "failed" or empty.
	Verdict string `json:"verdict"`
	// Faults counts those of a sealed session that are not dismissed.
	Faults int `json:"faults"`
	// WhyNoScore says why a sealed session has no score.
	WhyNoScore string `json:"why_no_score,omitempty"`
}

// NoticeKey returns the key of a drive's notice in NoticeBucket.
func NoticeKey(id, drive string) string { return id + "." + drive }
