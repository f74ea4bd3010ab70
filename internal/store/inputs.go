package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/wire"
	"github.com/tacho-telemetry/tacho/perf"
)

// This file is the truth about a session: its claim, batches and edits. Each
// is created once, and is replaced only to mend or complete it.

const (
	claimFormat = "tacho.drive/2"
	editFormat  = "tacho.edit/2"
)

var batchFormat = binaryFormat{"TBAT", 2}

func claimPath(id string) string { return sessionPath(id, "drive.json") }

// BatchPath returns the path of a batch within the store.
func BatchPath(id string, seq int) string {
	return sessionPath(id, "batches", fmt.Sprintf("%08d.batch", seq))
}

func editPath(id string, n int) string {
	return sessionPath(id, "journal", fmt.Sprintf("%08d.json", n))
}

// Inputs lists a session's batches and edits by number, in order.
type Inputs struct {
	Batches, Edits []int
	version        string
}

// Same reports whether no input was added between two lists, and none was
// replaced by a writer that Lock does not keep out.
func (in Inputs) Same(other Inputs) bool {
	return in.Counts() == other.Counts() && in.version == other.version
}

// Counts returns how many batches there are and the number of the last edit.
func (in Inputs) Counts() session.Counts {
	c := session.Counts{Batches: len(in.Batches)}
	if n := len(in.Edits); n > 0 {
		c.Edits = in.Edits[n-1]
	}
	return c
}

// Has reports whether a batch is listed.
func (in Inputs) Has(seq int) bool {
	_, found := slices.BinarySearch(in.Batches, seq)
	return found
}

// Inputs lists what a session is built from.
func (s *Store) Inputs(id string) (Inputs, error) {
	names, version, err := s.files.list(sessionPath(id), "batches", "journal")
	return Inputs{numbers(names[0], ".batch"), numbers(names[1], ".json"), version}, err
}

func numbers(names []string, suffix string) []int {
	var out []int
	for _, name := range names {
		digits, ok := strings.CutSuffix(name, suffix)
		if n, err := strconv.ParseUint(digits, 10, 31); ok && err == nil && len(digits) == 8 {
			out = append(out, int(n))
		}
	}
	return out
}

// Claim gives an id to one drive, and fixes its header and rules.
type Claim struct {
	Format  string        `json:"format"`
	Session tacho.Session `json:"session"`
	Rules   *perf.Rules   `json:"rules"`
}

// claimFile leaves the rules to be parsed by parseRules.
type claimFile struct {
	Session tacho.Session   `json:"session"`
	Rules   json.RawMessage `json:"rules"`
}

type parsedRules struct {
	text  string
	rules *perf.Rules
}

// parseRules remembers the last rules. Each batch reads its session's claim, and
// most sessions have the same ones.
func (s *Store) parseRules(text []byte) (rules *perf.Rules, err error) {
	if last := s.lastRules.Load(); last != nil && last.text == string(text) {
		return last.rules, nil
	}
	if err = json.Unmarshal(text, &rules); err == nil {
		s.lastRules.Store(&parsedRules{string(text), rules})
	}
	return rules, err
}

// SaveClaim writes a claim and waits.
func (s *Store) SaveClaim(c Claim, mode Mode) error {
	c.Format = claimFormat
	return s.saveJSON(claimPath(c.Session.ID), c, mode)
}

// ReadClaim returns a session's claim.
func (s *Store) ReadClaim(id string) (c Claim, err error) {
	var f claimFile
	if err = s.readJSON(claimPath(id), claimFormat, &f); err != nil {
		return c, err
	}
	c.Session = f.Session
	if c.Rules, err = s.parseRules(f.Rules); err != nil || c.Session.ID != id || c.Rules == nil {
		err = damaged(claimPath(id), "it is not this session's")
	}
	return c, err
}

// The flags of a stored batch.
const (
	flagLast = 1 << iota
	flagProtobuf
	flagZstd
	flagInterrupted
	flagScene // its children, attachments and fork were checked
)

// Head is what a stored batch says of itself in its first bytes.
type Head struct {
	Last, Interrupted bool
	Samples           int
}

const headSize = 5 // flags and the count of samples

// SaveBatch stores the message that b was decoded from, as Save does. Keeping
// the message keeps any field that this release does not know.
func (s *Store) SaveBatch(b *tacho.Batch, m wire.Message, mode Mode, done func(error)) {
	s.Save(BatchPath(b.Session.ID, b.Seq), encodeBatch(b, m), mode, done)
}

func encodeBatch(b *tacho.Batch, m wire.Message) []byte {
	m = m.Compressed()
	flags := byte(flagZstd | flagScene)
	if b.Last {
		flags |= flagLast
	}
	if b.Interrupted {
		flags |= flagInterrupted
	}
	if m.Protobuf {
		flags |= flagProtobuf
	}
	data := binary.LittleEndian.AppendUint32(append(batchFormat.start(), flags), uint32(len(b.Times)))
	return finish(append(data, m.Body...))
}

// ReadBatch returns a stored batch.
func (s *Store) ReadBatch(id string, seq int) (*tacho.Batch, error) {
	return s.readBatch(BatchPath(id, seq), id, seq)
}

func (s *Store) readBatch(rel, id string, seq int) (*tacho.Batch, error) {
	data, err := s.read(rel)
	if err != nil {
		return nil, err
	}
	b, err := decodeBatch(rel, data)
	if err == nil && (b.Session.ID != id || b.Seq != seq) {
		return nil, damaged(rel, fmt.Sprintf("it holds batch %d of %s", b.Seq, b.Session.ID))
	}
	return b, err
}

func decodeBatch(rel string, data []byte) (*tacho.Batch, error) {
	body, err := batchFormat.open(rel, data)
	if err != nil {
		return nil, err
	} else if len(body) < headSize {
		return nil, damaged(rel, "it is too short")
	}
	m := wire.Message{Body: body[headSize:], Protobuf: body[0]&flagProtobuf != 0, Zstd: body[0]&flagZstd != 0}
	b, err := m.Decode()
	if err != nil && body[0]&flagScene == 0 {
		b, err = m.DecodeWithoutScene() // as it was when it was accepted
	}
	if format, ok := errors.AsType[*wire.NewerFormatError](err); ok {
		return nil, newer(rel, strconv.FormatInt(format.Format, 10), strconv.Itoa(wire.Format))
	} else if err != nil {
		return nil, damaged(rel, err)
	}
	return b, nil
}

// ReadHead reads only the start of a batch, so its checksum goes unchecked.
func (s *Store) ReadHead(id string, seq int) (Head, error) {
	rel, prefix := BatchPath(id, seq), batchFormat.start()
	data, err := s.files.read(rel, len(prefix)+headSize)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrUnreachable) {
		return Head{}, &FileError{rel, fmt.Errorf("cannot be read: %w", err)}
	} else if len(data) == len(prefix)+headSize && bytes.HasPrefix(data, prefix) {
		data = data[len(prefix):]
		return Head{data[0]&flagLast != 0, data[0]&flagInterrupted != 0, int(binary.LittleEndian.Uint32(data[1:]) & 0xffff)}, nil
	}
	b, err := s.ReadBatch(id, seq) // to say what is wrong
	if err != nil {
		return Head{}, err
	}
	return Head{b.Last, b.Interrupted, len(b.Times)}, nil
}

type editFile struct {
	Format string `json:"format"`
	journal.Edit
}

// CreateEdit writes edit number n, counted from 1, unless there is one.
func (s *Store) CreateEdit(id string, n int, e journal.Edit) error {
	return s.saveJSON(editPath(id, n), editFile{editFormat, e}, Create)
}

// ReadEdit returns edit number n.
func (s *Store) ReadEdit(id string, n int) (journal.Edit, error) {
	var f editFile
	err := s.readJSON(editPath(id, n), editFormat, &f)
	return f.Edit, err
}
