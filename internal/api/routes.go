package api

import (
	"slices"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/replay"
)

func param(name, typ, doc string) []catalog.Param {
	return []catalog.Param{{Name: name, Type: typ, Doc: doc}}
}

func (s *Server) operations() []route {
	format := param("format", "string", "json (the default) or csv")
	author := param("author", "string", "Who is making the edit, for the journal")
	exportParams := slices.Concat(export.Params, catalog.FilterParams)
	keys := []catalog.Column{{Name: "driver", Type: "string"}, {Name: "scenario", Type: "string"}, {Name: "day", Type: "string"}}
	return slices.Concat(s.replayRoutes(author), s.journalRoutes(author), []route{
		{
			id: "listSessions", right: access.View, method: "GET", path: "/sessions", summary: "Sessions with their results. As CSV with no limit, all of them",
			params: slices.Concat(catalog.FilterParams, catalog.PageParams, format), result: itemsSchema(catalog.SessionColumns, true), handler: s.listSessions,
		},
		{
			id: "aggregate", right: access.View, method: "GET", path: "/aggregates", summary: "Results summed up by driver, scenario, day or kind of fault",
			params: slices.Concat(param("by", "string", "driver, scenario, day, fault or all (the default)"), catalog.FilterParams, format),
			result: itemsSchema(slices.Concat(keys, catalog.TotalColumns, catalog.FaultColumns), false), handler: s.aggregate,
		},
		{id: "getSession", right: access.View, method: "GET", path: "/sessions/{id}", summary: "session.json", result: session.Info{}, handler: s.getSession},
		{
			id: "editSession", right: access.Edit, method: "PATCH", path: "/sessions/{id}", summary: "Rename, tag or correct a session",
			params: author, body: Patch{}, result: session.Info{}, handler: s.patchSession,
		},
		{
			id: "deleteSession", right: access.Edit, method: "DELETE", path: "/sessions/{id}", summary: "Delete a session, which answers 204, or purge it", result: Purged{},
			params: slices.Concat(author, param("purge", "boolean", "Erase its samples and videos for good")), handler: s.deleteSession,
		},
		{
			id: "restoreSession", right: access.Edit, method: "POST", path: "/sessions/{id}/restore", summary: "Bring back a session that was deleted and not purged",
			params: author, result: session.Info{}, handler: s.restoreSession,
		},
		{
			id: "rebuildSession", right: access.Administer, method: "POST", path: "/sessions/{id}/rebuild", summary: "Make the curves and the performance again from the samples",
			params: author, body: Rebuild{}, result: archive.Change{}, handler: s.rebuildSession,
		},
		{id: "getProcess", right: access.View, method: "GET", path: "/sessions/{id}/process", summary: "The curves, events, marks and notes", params: scene, result: export.Document{}, handler: s.getProcess},
		{id: "getPerformance", right: access.View, method: "GET", path: "/sessions/{id}/performance", summary: "performance.json", params: asDriven, result: perf.Report{}, handler: s.getPerformance},
		{id: "getEvents", right: access.View, method: "GET", path: "/sessions/{id}/events", summary: "The changes of state, the marks and the notes", params: scene, result: export.Moments{}, handler: s.getEvents},
		{
			id: "export", right: access.View, limits: transfer, method: "GET", path: "/export/{table}", summary: "A table of the chosen sessions. Each " + WarningHeader + " header is a URL-encoded warning",
			params: exportParams, result: mediaTypes{"application/vnd.apache.parquet", "application/jsonl", "application/json"}, handler: s.export,
		},
		{
			id: "planExport", right: access.View, limits: transfer, method: "GET", path: "/export/{table}/plan", summary: "The sessions that an export would have, with a version of each",
			params: exportParams, result: export.Plan{}, handler: s.planExport,
		},
	})
}

var (
	transfer = Limits{Time: transferTime}
	upload   = Limits{BodyBytes: archive.MaxUpload, Time: transferTime}
	asDriven = []catalog.Param{export.AsDrivenParam}
	scene    = []catalog.Param{export.AsDrivenParam, export.RoadUserParam}
)

func (s *Server) journalRoutes(author []catalog.Param) []route {
	const entries, attachment = "/sessions/{id}/journal", "/sessions/{id}/attachments/{name}"
	bytes := mediaTypes{"application/octet-stream"}
	return []route{
		{id: "getJournal", right: access.View, method: "GET", path: entries, summary: "The session's edits, oldest first", result: Journal{}, handler: s.getJournal},
		{
			id: "correct", right: access.Edit, method: "POST", path: entries, summary: "Add a note, or correct a mark, a fault, an event or the trim",
			params: author, body: journal.Correction{}, result: JournalEntry{}, handler: s.correct,
		},
		{
			id: "undo", right: access.Edit, method: "POST", path: entries + "/{n}/undo", summary: "Undo any one edit", params: author, result: JournalEntry{},
			handler: s.undoOrRedo(func(n int) journal.Edit { return journal.Edit{Undo: n} }),
		},
		{
			id: "redo", right: access.Edit, method: "POST", path: entries + "/{n}/redo", summary: "Redo an edit that was undone", params: author, result: JournalEntry{},
			handler: s.undoOrRedo(func(n int) journal.Edit { return journal.Edit{Redo: n} }),
		},
		{id: "getAttachment", right: access.View, limits: transfer, method: "GET", path: attachment, summary: "Download a stored attachment", result: bytes, handler: s.getAttachment},
		{
			id: "putAttachment", right: access.Upload, limits: upload, method: "PUT", path: attachment, summary: "Store an attachment, or with uri and no body refer to one",
			params: slices.Concat(author, param("file", "string", "The name to download it under"), param("uri", "string", "Where it is kept. The server never fetches it"),
				param("metadata", "string", "Any JSON"), param("sha256", "string", "An upload must match it"), param("size", "integer", "That of a reference"),
				param("replay", "boolean", "It is the engine's own replay"), param("offset", "number", "The session time of a replay's time zero, in seconds")),
			body: bytes, result: journal.Attachment{}, handler: s.putAttachment,
		},
		{
			id: "changeAttachment", right: access.Edit, method: "PATCH", path: attachment, summary: "Rename an attachment, or move a replay's clock",
			params: author, body: journal.AttachmentChange{}, result: journal.Attachment{}, handler: s.patchAttachment,
		},
		{id: "removeAttachment", right: access.Edit, method: "DELETE", path: attachment, summary: "Remove an attachment", params: author, handler: s.deleteAttachment},
	}
}

func (s *Server) replayRoutes(author []catalog.Param) []route {
	const video = "/sessions/{id}/videos/{name}"
	files := mediaTypes{archive.WebM, archive.MP4}
	return []route{
		{
			id: "getCurves", right: access.View, method: "GET", path: "/sessions/{id}/curves", summary: "A window of the curves", result: curveList{}, handler: s.getCurves,
			params: slices.Concat(scene, param("channel", "array", "The default is all"), param("from", "number", "In seconds"), param("to", "number", "In seconds"),
				param("max_points", "integer", "For each curve. Thinning keeps each stretch's minimum and maximum, but not the error bound")),
		},
		{id: "getState", right: access.View, method: "GET", path: "/sessions/{id}/state", summary: "The whole scene at a moment", params: slices.Concat(asDriven, param("t", "number", "In seconds")), result: moment{}, handler: s.getState},
		{id: "getVideo", right: access.View, limits: transfer, method: "GET", path: video, summary: "A stored video as it was uploaded, with range requests", result: files, handler: s.serveVideo(nil)},
		{id: "playVideo", right: access.View, limits: transfer, method: "GET", path: video + "/play", summary: "The same frames, with the cues and duration that seeking needs", result: files, handler: s.serveVideo((*replay.Index).Seekable)},
		{id: "getStills", right: access.View, limits: transfer, method: "GET", path: video + "/stills", summary: "A WebM's frames at a constant rate, in which a browser finds each one exactly", result: files, handler: s.serveVideo((*replay.Index).Stills)},
		{id: "getFrames", right: access.View, limits: transfer, method: "GET", path: video + "/frames", summary: "The frames that are shown", result: frameList{}, handler: s.getFrames},
		{
			id: "putVideo", right: access.Upload, limits: upload, method: "PUT", path: video, summary: "Store a video and link it. A JSON body, as for PATCH, makes a reference instead",
			params: slices.Concat(author, param("offset", "number", "The session time of the video's time zero, in seconds"),
				param("started_at", "string", "When the video began, in place of offset"), param("frame_rate", "number", "What an MP4 is stepped by")),
			body: append(files, "application/json"), result: journal.Video{}, handler: s.putVideo,
		},
		{id: "syncVideo", right: access.Edit, method: "PATCH", path: video, summary: "Change how a video lines up", params: author, body: VideoPatch{}, result: journal.Video{}, handler: s.patchVideo},
		{id: "removeVideo", right: access.Edit, method: "DELETE", path: video, summary: "Remove a link", params: author, handler: s.deleteVideo},
		{
			id: "saveClip", right: access.View, limits: Limits{BodyBytes: maxClipBody}, method: "POST", path: "/sessions/{id}/clip", body: mediaTypes{"application/octet-stream"}, result: mediaTypes{archive.WebM}, handler: s.saveClip,
			summary: "Make a WebM of VP9 frames, each sent as a session time in µs (8 bytes), a length (4 bytes), both big-endian, and its data. Nothing is stored",
			params:  slices.Concat(param("width", "integer", "In pixels"), param("height", "integer", "In pixels")),
		},
		{id: "getLive", right: access.View, method: "GET", path: "/live", summary: "The drives in progress", params: param("limit", "integer", "The default is 100"), result: liveList{}, handler: s.getLive},
	}
}
