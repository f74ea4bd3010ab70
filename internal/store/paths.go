package store

import (
	"fmt"
	"path"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
)

// These are at the top of a store.
const (
	sessionsDir = "sessions"
	purgedDir   = "purged"
	refusedDir  = "refused"
	catalogFile = "catalog.db"
)

// These hold a session's inputs, from which all else can be built again.
const (
	claimFile      = "drive.json"
	batchesDir     = "batches"
	journalDir     = "journal"
	originFile     = "origin.json"
	originDir      = "origin"
	videosDir      = "videos"
	attachmentsDir = "attachments"
	earlyDir       = "early"
)

// These are derived from a session's inputs.
const (
	sessionFile     = "session.json"
	curvesFile      = "curves.bin"
	sceneFile       = "scene.bin"
	eventsFile      = "events.json"
	performanceFile = "performance.json"
)

// Batches and edits are named by a number of numberWidth digits and a suffix.
const (
	numberWidth = 8
	batchSuffix = ".batch"
	editSuffix  = ".json"
)

func sessionPath(id string, parts ...string) string {
	return path.Join(sessionsDir, id, path.Join(parts...))
}

func numberedName(number int, suffix string) string {
	return fmt.Sprintf("%0*d%s", numberWidth, number, suffix)
}

// BatchPath returns the path of a batch within the store.
func BatchPath(id string, seq int) string {
	return sessionPath(id, batchesDir, numberedName(seq, batchSuffix))
}

// SessionPath returns the path of session.json within the store.
func SessionPath(id string) string {
	return sessionPath(id, sessionFile)
}

// CurvesPath returns the path of the file with a road user's curves. The
// trainee's id is empty.
func CurvesPath(id, roadUser string) string {
	if roadUser != "" {
		return sessionPath(id, sceneFile)
	}
	return sessionPath(id, curvesFile)
}

// VideoPath returns the path of a stored video. Uploads are named by their
// content, so a new one never harms an earlier one, and an undo finds that still there.
func VideoPath(id string, v journal.Video) string {
	return sessionPath(id, videosDir, path.Base(v.SHA256)+"."+path.Base(v.MediaType))
}

// AttachmentPath returns the path of a stored attachment, which is named as a video is.
func AttachmentPath(id string, a journal.Attachment) string {
	return sessionPath(id, attachmentsDir, path.Base(a.SHA256))
}

func indexPath(id string, v journal.Video) string {
	return VideoPath(id, v) + ".index"
}

func editPath(id string, n int) string {
	return sessionPath(id, journalDir, numberedName(n, editSuffix))
}

func copyPath(id string, seq int) string {
	return sessionPath(id, originDir, numberedName(seq, batchSuffix))
}

func tombstonePath(id string) string {
	return path.Join(purgedDir, id+".json")
}

// hiddenSuffix has a dot before its extension, which no id can have.
const hiddenSuffix = ".hidden.json"

func hiddenTombstonePath(id string) string {
	return path.Join(purgedDir, blob.Digest([]byte(id))+hiddenSuffix)
}
