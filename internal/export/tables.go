package export

import (
	"slices"

	"github.com/tacho-telemetry/tacho/internal/session"
)

// table describes one of the tables that an export can write.
type table struct {
	// columns follow session_id, and road_user if the table is timed.
	columns    []column
	timed      bool // Each row is at a time of the session.
	byChannel  bool // It can be limited to some channels or states.
	byRoadUser bool // It can have rows for other road users.
	measured   bool // It has the values of channels.
	wide       bool // It has a column for each channel and state.
	// hasMeasures is set if it has a column for each of the stored reports' own measures.
	hasMeasures bool
	// afterNamed are the columns that follow those of the rules' own measures.
	afterNamed []column
	// hasMetadata is set if it ends with a column for each scalar of the metadata.
	hasMetadata bool
	// edition rises when the table gains a column, which goes last. Each file of a dataset
	// is then written again, since some readers need all to have the same columns.
	edition int
	// parts says what must be read of each session.
	parts session.Parts
	// write writes the rows of one session, with their cells in the order of the columns.
	// The tables that measure the drives have none.
	write func(j *Job, out *rowWriter, s loaded, windows []window) error
}

var (
	timeColumn      = required("t", number)
	timestampColumn = required("timestamp", instant)
	dateColumn      = required("date", instant)
	rigColumn       = required("rig", text)
)

// headerColumns start each table that has a row for a session.
var headerColumns = []column{
	required("name", text),
	required("driver", text),
	required("scenario", text),
	required("started_at", instant),
	required("status", text),
	required("tags", list),
	required("revision", integer),
}

var tables = map[string]table{
	"curves": {
		columns: []column{
			required("channel", text),
			required("unit", text),
			required("run", integer),
			timeColumn,
			timestampColumn,
			required("value", number),
		},
		timed:      true,
		byChannel:  true,
		byRoadUser: true,
		measured:   true,
		parts:      session.Parts{Curves: true},
		write:      writeCurves,
	},
	"resampled": {
		columns:    []column{timeColumn, timestampColumn},
		timed:      true,
		byChannel:  true,
		byRoadUser: true,
		measured:   true,
		wide:       true,
		parts:      session.Parts{Curves: true, Events: true},
		write:      writeResampled,
	},
	"raw": {
		columns:    []column{timeColumn, timestampColumn},
		timed:      true,
		byChannel:  true,
		byRoadUser: true,
		measured:   true,
		wide:       true,
		parts:      session.Parts{Events: true},
		write:      writeRaw,
	},
	"events": {
		columns: []column{
			timeColumn,
			timestampColumn,
			required("channel", text),
			required("value", text),
		},
		timed:      true,
		byChannel:  true,
		byRoadUser: true,
		parts:      session.Parts{Events: true},
		write:      writeEvents,
	},
	"marks": {
		columns: []column{
			timeColumn,
			timestampColumn,
			required("kind", text),
			required("label", text),
		},
		timed:      true,
		byRoadUser: true,
		parts:      session.Parts{Events: true},
		write:      writeMarks,
	},
	"notes": {
		columns: []column{
			timeColumn,
			timestampColumn,
			required("end", number),
			required("text", text),
			required("author", text),
			required("written_at", instant),
			required("edit", integer),
		},
		timed: true,
		parts: session.Parts{Events: true},
		write: writeNotes,
	},
	"road_users": {
		columns: []column{
			required("road_user", text),
			optional("parent", text),
			required("name", text),
			required("metadata", document),
			required("samples", integer),
			required("start_s", number),
			required("end_s", number),
		},
		write: writeRoadUsers,
	},
	faults: {
		columns: []column{
			timeColumn,
			timestampColumn,
			required("kind", text),
			required("end", number),
			required("severity", text),
			required("points", number),
			required("detail", text),
			optional("edit", integer),
		},
		timed: true,
		parts: session.Parts{Performance: true},
		write: writeFaults,
	},
	"reactions": {
		columns: []column{
			timeColumn,
			timestampColumn,
			required("label", text),
			optional("brake_s", number),
			optional("throttle_release_s", number),
			optional("steer_s", number),
			optional("reaction_s", number),
			required("missed", boolean),
			optional("not_judged", text),
		},
		timed: true,
		parts: session.Parts{Performance: true},
		write: writeReactions,
	},
	"sessions": {
		columns: slices.Concat(headerColumns, []column{
			required("samples", integer),
			required("duration_s", number),
			required("metadata", document),
			required("warnings", list),
			rigColumn,
		}),
		hasMetadata: true,
		edition:     1,
		write:       writeSession,
	},
	"performance": {
		columns: slices.Concat(headerColumns, []column{
			dateColumn,
			required("rules_id", text),
			optional("verdict", text),
			required("faults", integer),
		}, releasedMeasures, []column{
			optional("min_headway_road_user", text),
			optional("min_headway_t", number),
			optional("min_ttc_road_user", text),
			optional("min_ttc_t", number),
			optional("score_as_driven", number),
			rigColumn,
			optional("why_no_score", text),
		}, laterMeasures),
		hasMeasures: true,
		hasMetadata: true,
		edition:     3,
		parts:       session.Parts{Performance: true},
		write:       writePerformance,
	},
	Regions: {
		columns: slices.Concat([]column{
			required("driver", text),
			required("scenario", text),
			rigColumn,
			required("region", text),
			required("visit", integer),
			optional("start_s", number),
			optional("end_s", number),
		}, releasedMeasures, laterMeasures),
		afterNamed: []column{
			required("faults", integer),
			required("unavailable", document),
			required("replay", text),
		},
		hasMetadata: true,
	},
	// A summary's columns follow those of its groups, and it has no session_id.
	Summary: {
		columns: []column{
			required("region", text),
			required("measure", text),
			required("n", integer),
			optional("mean", number),
			optional("sd", number),
			optional("ci95_low", number),
			optional("ci95_high", number),
			required("unit", text),
		},
	},
}
