package api

import (
	"reflect"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file declares the operations on sessions. Those on people, classes and courses are
// beside their handlers. To add one, declare it, and write its request type, its answer
// type and its handler. It is then served, described in the OpenAPI document, and ready
// for a Client to call. Operation says what the two types may hold, and
// docs/architecture.md which tests to tell.

// The limits of the operations that move a file.
var (
	downloadLimits = Limits{Time: transferTime}
	uploadLimits   = Limits{Time: transferTime, BodyBytes: archive.MaxUpload}
)

// The operations on many sessions.
var (
	ListSessions = declare(Operation[ListRequest, SessionList]{
		id:         "listSessions",
		route:      "GET /sessions",
		summary:    "Sessions with their results. As CSV with no limit, all of them",
		right:      access.View,
		mediaTypes: []string{"text/csv"},
		handler:    (*Server).listSessions,
	})
	ImportSession = declare(Operation[ImportRequest, Import]{
		id:      "importSession",
		route:   "POST /sessions",
		summary: "Send a file as a drive, as tacho send does, and answer when it is saved",
		right:   access.Upload,
		limits:  Limits{Time: importTime, BodyBytes: MaxImportBytes},
		refusal: reflect.TypeFor[Refusal](),
		handler: (*Server).importSession,
	})
	Aggregate = declare(Operation[AggregateRequest, Aggregates]{
		id:         "aggregate",
		route:      "GET /aggregates",
		summary:    "Results summed up by driver, scenario, rig, day, tag, metadata or kind of fault",
		right:      access.View,
		mediaTypes: []string{"text/csv"},
		handler:    (*Server).aggregate,
	})
	Export = declare(Operation[export.Query, Download]{
		id:         "export",
		route:      "GET /export/{table}",
		summary:    "A table of the chosen sessions. Each " + WarningHeader + " header is a URL-encoded warning",
		right:      access.View,
		limits:     downloadLimits,
		mediaTypes: []string{"application/vnd.apache.parquet", "text/csv", "application/jsonl", jsonType},
		handler:    (*Server).export,
	})
	PlanExport = declare(Operation[export.Query, export.Plan]{
		id:      "planExport",
		route:   "GET /export/{table}/plan",
		summary: "The sessions that an export would have, with a version of each",
		right:   access.View,
		limits:  downloadLimits,
		// A plan is always JSON. A released document lists CSV too, and nothing may go from it.
		mediaTypes: []string{"text/csv"},
		handler:    (*Server).planExport,
	})
	FindMoments = declare(Operation[FindRequest, FoundMoments]{
		id:      "findMoments",
		route:   "GET /moments",
		summary: "Every moment in the chosen sessions at which a condition holds",
		right:   access.View,
		handler: (*Server).findMoments,
	})
	GetLive = declare(Operation[LiveRequest, LiveList]{
		id:      "getLive",
		route:   "GET /live",
		summary: "The drives in progress",
		right:   access.View,
		handler: (*Server).getLive,
	})
)

// The operations on a session as a whole.
var (
	GetSession = declare(Operation[SessionRef, Session]{
		id:      "getSession",
		route:   "GET /sessions/{id}",
		summary: "The session's description, with its edits applied",
		right:   access.View,
		find:    (*Server).findSessionOrDrive,
		handler: (*Server).getSession,
	})
	EditSession = declare(Operation[PatchRequest, Session]{
		id:      "editSession",
		route:   "PATCH /sessions/{id}",
		summary: "Rename, tag or correct a session",
		right:   access.Edit,
		handler: (*Server).editSession,
	})
	DeleteSession = declare(Operation[DeleteRequest, *Purged]{
		id:      "deleteSession",
		route:   "DELETE /sessions/{id}",
		summary: "Delete a session, which answers 204, or purge it",
		right:   access.Edit, // A purge asks for more.
		find:    (*Server).findSessionToDelete,
		handler: (*Server).deleteSession,
	})
	RestoreSession = declare(Operation[SessionEdit, Session]{
		id:      "restoreSession",
		route:   "POST /sessions/{id}/restore",
		summary: "Bring back a session that was deleted and not purged",
		right:   access.Edit,
		handler: (*Server).restoreSession,
	})
	RebuildSession = declare(Operation[RebuildRequest, Change]{
		id:      "rebuildSession",
		route:   "POST /sessions/{id}/rebuild",
		summary: "Make the curves and the performance again from the samples",
		right:   access.Administer,
		handler: (*Server).rebuildSession,
	})
)

// The operations that read what is derived from a session's samples.
var (
	GetPerformance = declare(Operation[SessionView, perf.Report]{
		id:      "getPerformance",
		route:   "GET /sessions/{id}/performance",
		summary: "The measures, the faults and the score",
		right:   access.View,
		find:    (*Server).findSessionOrDrive,
		handler: (*Server).getPerformance,
	})
	GetProcess = declare(Operation[SceneView, Document]{
		id:      "getProcess",
		route:   "GET /sessions/{id}/process",
		summary: "The curves, events, marks and notes",
		right:   access.View,
		find:    (*Server).findSessionOrDrive,
		stream:  (*Server).getProcess,
	})
	GetEvents = declare(Operation[SceneView, Moments]{
		id:      "getEvents",
		route:   "GET /sessions/{id}/events",
		summary: "The changes of state, the marks and the notes",
		right:   access.View,
		find:    (*Server).findSessionOrDrive,
		stream:  (*Server).getEvents,
	})
	GetCurves = declare(Operation[CurvesRequest, CurveList]{
		id:      "getCurves",
		route:   "GET /sessions/{id}/curves",
		summary: "A window of the curves",
		right:   access.View,
		find:    (*Server).findSessionOrDrive,
		stream:  (*Server).getCurves,
	})
	GetDerived = declare(Operation[DerivedRequest, CurveList]{
		id:      "getDerived",
		route:   "GET /sessions/{id}/derived",
		summary: "Curves to draw of the derived channels, and of other expressions",
		right:   access.View,
		stream:  (*Server).getDerived,
	})
	GetState = declare(Operation[StateRequest, Moment]{
		id:      "getState",
		route:   "GET /sessions/{id}/state",
		summary: "The whole scene at a moment",
		right:   access.View,
		find:    (*Server).findSessionOrDrive,
		handler: (*Server).getState,
	})
)

// The operations on a session's journal.
var (
	GetJournal = declare(Operation[SessionRef, Journal]{
		id:      "getJournal",
		route:   "GET /sessions/{id}/journal",
		summary: "The session's edits, oldest first",
		right:   access.View,
		find:    (*Server).findSessionOrDrive,
		handler: (*Server).getJournal,
	})
	Correct = declare(Operation[CorrectRequest, JournalEntry]{
		id:      "correct",
		route:   "POST /sessions/{id}/journal",
		summary: "Add a note, or correct a mark, a fault, an event or the trim",
		right:   access.Edit,
		find:    (*Server).findSessionOrDrive,
		handler: (*Server).correct,
	})
	Undo = declare(Operation[EntryEdit, JournalEntry]{
		id:      "undo",
		route:   "POST /sessions/{id}/journal/{n}/undo",
		summary: "Undo any one edit",
		right:   access.Edit,
		find:    (*Server).findSessionOrDrive,
		handler: (*Server).undo,
	})
	Redo = declare(Operation[EntryEdit, JournalEntry]{
		id:      "redo",
		route:   "POST /sessions/{id}/journal/{n}/redo",
		summary: "Redo an edit that was undone",
		right:   access.Edit,
		find:    (*Server).findSessionOrDrive,
		handler: (*Server).redo,
	})
)

// The operations on videos.
var (
	GetVideo = declare(Operation[FileRef, StoredFile]{
		id:         "getVideo",
		route:      "GET /sessions/{id}/videos/{name}",
		summary:    "A stored video as it was uploaded, with range requests",
		right:      access.View,
		limits:     downloadLimits,
		mediaTypes: []string{archive.WebM, archive.MP4},
		handler:    (*Server).getVideo,
	})
	PlayVideo = declare(Operation[FileRef, StoredFile]{
		id:         "playVideo",
		route:      "GET /sessions/{id}/videos/{name}/play",
		summary:    "The same frames, with the cues and duration that seeking needs",
		right:      access.View,
		limits:     downloadLimits,
		mediaTypes: []string{archive.WebM, archive.MP4},
		handler:    (*Server).playVideo,
	})
	GetStills = declare(Operation[FileRef, StoredFile]{
		id:         "getStills",
		route:      "GET /sessions/{id}/videos/{name}/stills",
		summary:    "A video's frames at a constant rate, in which a browser finds each one exactly",
		right:      access.View,
		limits:     downloadLimits,
		mediaTypes: []string{archive.WebM, archive.MP4},
		handler:    (*Server).getStills,
	})
	GetFrames = declare(Operation[FileRef, FrameList]{
		id:      "getFrames",
		route:   "GET /sessions/{id}/videos/{name}/frames",
		summary: "The frames that are shown",
		right:   access.View,
		limits:  downloadLimits, // It may have to read the whole video.
		handler: (*Server).getFrames,
	})
	PutVideo = declare(Operation[PutVideoRequest, Video]{
		id:      "putVideo",
		route:   "PUT /sessions/{id}/videos/{name}",
		summary: "Store a video and link it. A JSON body, as for PATCH, makes a reference or says why there is none",
		right:   access.Upload,
		find:    (*Server).findUploadTarget,
		limits:  uploadLimits,
		handler: (*Server).putVideo,
	})
	SyncVideo = declare(Operation[SyncVideoRequest, Video]{
		id:      "syncVideo",
		route:   "PATCH /sessions/{id}/videos/{name}",
		summary: "Change how a video lines up",
		right:   access.Edit,
		find:    (*Server).findVideo,
		handler: (*Server).syncVideo,
	})
	RemoveVideo = declare(Operation[FileEdit, NoContent]{
		id:      "removeVideo",
		route:   "DELETE /sessions/{id}/videos/{name}",
		summary: "Remove a link",
		right:   access.Edit,
		handler: (*Server).removeVideo,
	})
	SaveClip = declare(Operation[ClipRequest, Download]{
		id:    "saveClip",
		route: "POST /sessions/{id}/clip",
		summary: "Make a WebM of VP9 frames, each sent as a session time in µs (8 bytes), a length (4 bytes), " +
			"both big-endian, and its data. Nothing is stored",
		right:      access.View,
		limits:     Limits{BodyBytes: maxClipBytes},
		mediaTypes: []string{archive.WebM},
		handler:    (*Server).saveClip,
	})
)

// The operations on attachments.
var (
	GetAttachment = declare(Operation[FileRef, StoredFile]{
		id:         "getAttachment",
		route:      "GET /sessions/{id}/attachments/{name}",
		summary:    "Download a stored attachment",
		right:      access.View,
		limits:     downloadLimits,
		mediaTypes: []string{bytesType},
		handler:    (*Server).getAttachment,
	})
	PutAttachment = declare(Operation[PutAttachmentRequest, Attachment]{
		id:      "putAttachment",
		route:   "PUT /sessions/{id}/attachments/{name}",
		summary: "Store an attachment, or with uri and no body refer to one",
		right:   access.Upload,
		find:    (*Server).findUploadTarget,
		limits:  uploadLimits,
		handler: (*Server).putAttachment,
	})
	ChangeAttachment = declare(Operation[ChangeAttachmentRequest, Attachment]{
		id:      "changeAttachment",
		route:   "PATCH /sessions/{id}/attachments/{name}",
		summary: "Rename an attachment, or move a replay's clock",
		right:   access.Edit,
		find:    (*Server).findAttachment,
		handler: (*Server).changeAttachment,
	})
	RemoveAttachment = declare(Operation[FileEdit, NoContent]{
		id:      "removeAttachment",
		route:   "DELETE /sessions/{id}/attachments/{name}",
		summary: "Remove an attachment",
		right:   access.Edit,
		handler: (*Server).removeAttachment,
	})
)

// The OpenAPI document is not for a Client, so its operation needs no name.
var _ = declare(Operation[struct{}, description]{
	id:      "openapi",
	route:   "GET /openapi.json",
	summary: "This document",
	right:   access.View,
	handler: (*Server).getDescription,
})
