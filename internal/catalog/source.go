package catalog

import "github.com/tacho-telemetry/tacho/internal/archive"

// SourceOf returns an archive as a catalog reads it.
func SourceOf(sessions *archive.Archive) Source {
	files := sessions.Store()
	return Source{Sessions: files.Survey, Stamp: files.Stamp, Summary: sessions.Summary, Roster: sessions.Roster().Current}
}
