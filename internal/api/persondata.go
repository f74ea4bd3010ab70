package api

import (
	"archive/zip"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

const zipType = "application/zip"

// GetPersonData gives all that is held about a person.
var GetPersonData = declare(Operation[RosterRef, Download]{
	id:         "getPersonData",
	route:      "GET /people/{id}/data",
	summary:    "Download all that is held about a person, as one zip",
	right:      access.View,
	limits:     Limits{Time: transferTime},
	mediaTypes: []string{zipType},
	find:       findInHandler,
	handler:    (*Server).getPersonData,
})

//go:embed persondata.txt
var personDataReadme string

// personData is one person's zip. No path in it has any text but ids, digests and numbers.
type personData struct {
	server  *Server
	history *roster.History
	record  personRecord
	// sessions has the person's sessions, by id.
	sessions map[string]archive.Trace
	// ids are the keys of sessions, in order.
	ids []string
	// refused has the names of their refused batches.
	refused []string

	zip  *zip.Writer
	made time.Time
}

// personRecord is the file person.json.
type personRecord struct {
	Format          string            `json:"format"`
	Person          roster.Person     `json:"person"`
	History         []roster.Revision `json:"history"`
	Seats           []roster.Seat     `json:"seats"`
	Tokens          []tokenRecord     `json:"tokens"`
	SessionsLeftOut int               `json:"sessions_left_out"`
}

type tokenRecord struct {
	Name    string      `json:"name"`
	Role    access.Role `json:"role"`
	Created time.Time   `json:"created_at"`
	Revoked bool        `json:"revoked"`
}

func (s *Server) getPersonData(ctx context.Context, in RosterRef) (Download, error) {
	history, err := s.historyOf(ctx, in.ID)
	if err != nil {
		return Download{}, err
	}
	data := &personData{server: s, history: history, sessions: map[string]archive.Trace{}, made: time.Now()}
	if err := data.findRecord(); err != nil {
		return Download{}, err
	}
	if err := data.findDrives(ctx); err != nil {
		return Download{}, err
	}
	write := func(w io.Writer) error { return data.write(ctx, w) }
	return Download{mediaType: zipType, fileName: history.Person.ID + "-data.zip", write: write}, nil
}

func (d *personData) findRecord() error {
	book := d.server.Archive.Roster()
	people, err := book.Current()
	if err != nil {
		return err
	}
	seats, err := book.SeatsOf(d.history.IDs())
	if err != nil {
		return err
	}
	tokens, err := access.NewTokenFiles(d.server.Archive.Store().Blobs()).List()
	if err != nil {
		return err
	}
	d.record = personRecord{
		Format:  "tacho.person/1",
		Person:  d.history.Person,
		History: d.history.OwnRevisions(people),
		Seats:   neverNil(seats),
		Tokens:  []tokenRecord{},
	}
	for _, token := range tokens {
		if slices.Contains(d.history.IDs(), token.Scope.Person) {
			record := tokenRecord{Name: token.Name, Role: token.Role, Created: token.Created, Revoked: token.Revoked}
			d.record.Tokens = append(d.record.Tokens, record)
		}
	}
	return nil
}

func (d *personData) findDrives(ctx context.Context) error {
	// A limited token may see only what the roster gives the person now.
	weakestTie := roster.EarlierName
	if access.ScopeOf(ctx).IsLimited() {
		weakestTie = roster.InUse
	}
	traces, err := d.server.Archive.Census(ctx, d.history)
	if err != nil {
		return err
	}
	for _, trace := range traces {
		tie := d.history.Tie(trace.Session.Driver)
		switch {
		case !trace.Saved || tie == roster.NotTheirs:
		case tie < weakestTie:
			d.record.SessionsLeftOut++
		default:
			d.sessions[trace.Session.ID] = trace
			d.ids = append(d.ids, trace.Session.ID)
		}
	}

	refused, err := d.server.Archive.CensusOfRefused(ctx, d.history)
	if err != nil {
		return err
	}
	for _, batch := range refused {
		own, isUnderTheirID := d.sessions[batch.ID]
		isOfTheirDrive := isUnderTheirID && batch.Driver == "" && batch.Drive == own.Session.Drive
		if isOfTheirDrive || d.history.Tie(batch.Driver) >= weakestTie {
			d.refused = append(d.refused, batch.Name)
		}
	}
	return nil
}

// write ends the zip with its directory only if all else was written. Without that, no program opens it.
func (d *personData) write(ctx context.Context, w io.Writer) error {
	d.zip = zip.NewWriter(w)
	if err := d.addBytes("README.txt", []byte(personDataReadme)); err != nil {
		return err
	}
	if err := d.addJSON("person.json", d.record); err != nil {
		return err
	}
	for _, id := range d.ids {
		if err := d.addSession(ctx, id); err != nil {
			// Whatever its kind, the error is not about this request, which names no session.
			return fmt.Errorf("the session %s cannot be put in the zip: %s", id, err.Error())
		}
	}
	for i, name := range d.refused {
		if err := d.addRefused(fmt.Sprintf("refused/%04d", i+1), name); err != nil {
			return err
		}
	}
	return d.zip.Close()
}

func (d *personData) addRefused(stem, name string) error {
	refusal, err := d.server.Archive.Store().ReadRefused(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // It has just made room for a newer one.
	}
	if err != nil {
		return err
	}
	about := map[string]any{"at": refusal.At, "reason": refusal.Reason, "subject": refusal.Subject, "header": refusal.Header}
	if err := d.addJSON(stem+".json", about); err != nil {
		return err
	}
	return d.addBytes(stem+".body", refusal.Body)
}

func (d *personData) create(path string, method uint16) (io.Writer, error) {
	return d.zip.CreateHeader(&zip.FileHeader{Name: path, Method: method, Modified: d.made})
}

func (d *personData) addBytes(path string, content []byte) error {
	file, err := d.create(path, zip.Deflate)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return err
}

func (d *personData) addJSON(path string, value any) error {
	file, err := d.create(path, zip.Deflate)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
