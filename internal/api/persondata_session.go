package api

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// This file puts one session in a person's zip.

// somebodyElse stands for another driver's name in a journal.
const somebodyElse = "(somebody else)"

// plainExtension matches the end of a user's file name if that is safe in a path.
var plainExtension = regexp.MustCompile(`\.[A-Za-z0-9]{1,10}$`)

func (d *personData) addSession(ctx context.Context, id string) error {
	result, err := d.server.Archive.Load(ctx, id, session.Parts{Performance: true})
	if err != nil {
		return err
	}
	entries, err := d.server.Archive.Journal(id)
	if err != nil {
		return err
	}
	info := *result.Session
	if !d.history.Has(info.Driver) {
		return nil // It has just been given to somebody else.
	}
	var start *float64
	if d.continuesAnother(&info) {
		start = new(info.Fork.T.Seconds())
		info.Fork = &tacho.Fork{T: info.Fork.T}
		info.Origins = nil
		// The corrections that it inherited were made before it was driven.
		entries = slices.DeleteFunc(entries, func(e journal.Entry) bool { return !e.Empty() && e.At.Before(info.StartedAt) })
	}

	dir := path.Join("sessions", id)
	if err := d.addJSON(path.Join(dir, "session.json"), sessionOf(&info)); err != nil {
		return err
	}
	if err := d.addJSON(path.Join(dir, "report.json"), result.Performance); err != nil {
		return err
	}
	if err := d.addJSON(path.Join(dir, "journal.json"), d.ownJournal(entries)); err != nil {
		return err
	}
	for _, table := range [][2]string{{"samples.csv", "raw"}, {"events.csv", "events"}, {"marks.csv", "marks"}} {
		query := export.Query{Table: table[1], Sessions: []string{id}, Format: export.CSV, AsDriven: true, Start: start}
		if len(info.Children) > 0 {
			query.RoadUsers = []string{session.AllRoadUsers}
		}
		if err := d.addTable(ctx, path.Join(dir, table[0]), query); err != nil {
			return err
		}
	}
	return d.addUploads(dir, &info, entries)
}

// continuesAnother reports whether a session holds samples that are not known to be the person's.
func (d *personData) continuesAnother(info *session.Info) bool {
	return info.Fork != nil && slices.ContainsFunc(info.Origins, func(origin string) bool {
		_, isTheirs := d.sessions[origin]
		return !isTheirs
	})
}

func (d *personData) ownJournal(entries []journal.Entry) Journal {
	own := Journal{Items: []JournalEntry{}}
	for _, entry := range entries {
		if entry.Driver != nil && *entry.Driver != "" && !d.history.Has(*entry.Driver) {
			entry.Driver = new(somebodyElse)
		}
		own.Items = append(own.Items, entryOf(entry, d.server.Catalog.Zone()))
	}
	return own
}

func (d *personData) addTable(ctx context.Context, path string, query export.Query) error {
	job, err := d.server.exportJob(ctx, query)
	if err != nil {
		return err
	}
	file, err := d.create(path, zip.Deflate)
	if err != nil {
		return err
	}
	return job.Write(ctx, file, func() {})
}

// addUploads adds each stored file once: those in use, and then those that only the journal still links.
func (d *personData) addUploads(dir string, info *session.Info, entries []journal.Entry) error {
	var links []journal.Entry
	for _, video := range info.Videos {
		links = append(links, journal.Entry{Edit: journal.Edit{Video: &video}})
	}
	for _, attachment := range info.Attachments {
		links = append(links, journal.Entry{Edit: journal.Edit{Attachment: &attachment}})
	}
	added := map[string]bool{}
	for _, link := range append(links, entries...) {
		stored := store.UploadPaths(info.ID, link.Edit)
		if len(stored) == 0 || (added[stored[0]] && link.N > 0) {
			continue
		}
		added[stored[0]] = true
		name, sum, err := uploadName(link)
		if err != nil {
			return err
		}
		if err := d.addStored(path.Join(dir, name), stored[0], sum); err != nil {
			return err
		}
	}
	return nil
}

// uploadName returns the path, within its session's folder, of the file that an entry links.
func uploadName(link journal.Entry) (name, sum string, err error) {
	var folder, extension string
	if video := link.Video; video != nil {
		folder, name, sum = "videos", video.Name, video.SHA256
		extension = plainExtension.FindString("." + path.Base(video.MediaType))
	} else {
		folder, name, sum = "attachments", link.Attachment.Name, link.Attachment.SHA256
		extension = plainExtension.FindString(link.Attachment.File)
	}
	if err := tacho.CheckID(name); err != nil {
		return "", "", err
	}
	if link.N > 0 {
		name = fmt.Sprintf("%d %s", link.N, name) // No id has a space, so this is not another's name.
	}
	return path.Join(folder, name+extension), sum, nil
}

// addStored copies a file from the store, and fails unless it has the checksum that it was uploaded with.
func (d *personData) addStored(path, stored, sum string) error {
	content, err := d.server.Archive.Store().Blobs().OpenFile(stored)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := d.create(path, zip.Store)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, hash), content); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sum {
		return fmt.Errorf("%s is damaged", stored)
	}
	return nil
}
