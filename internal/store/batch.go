package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"strconv"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// The body of a batch's file is a head and then the message as it was sent. The
// head is a byte of flags, and the count of samples in four bytes.
var batchFormat = blob.BinaryFormat{Magic: "TBAT", Version: 2}

const headSize = 5

const (
	flagLast = 1 << iota
	flagProtobuf
	flagZstd
	flagInterrupted
	// flagScene says that the children, attachments and fork were checked. A
	// batch without it may use those names for data of its sender's own.
	flagScene
)

// Head is what a stored batch says of itself in its first bytes.
type Head struct {
	Last        bool
	Interrupted bool
	Samples     int
}

// SaveBatch stores the message that batch was decoded from, as blob.Store.Save
// does. Keeping the message keeps any field that this release does not know.
func (s *Store) SaveBatch(batch *tacho.Batch, message wire.Message, mode blob.Mode, done func(error)) {
	s.blobs.Save(BatchPath(batch.Session.ID, batch.Seq), encodeBatch(batch, message), mode, done)
}

func encodeBatch(batch *tacho.Batch, message wire.Message) []byte {
	message = message.Compressed()
	flags := byte(flagZstd | flagScene)
	if batch.Last {
		flags |= flagLast
	}
	if batch.Interrupted {
		flags |= flagInterrupted
	}
	if message.Protobuf {
		flags |= flagProtobuf
	}
	head := binary.LittleEndian.AppendUint32([]byte{flags}, uint32(len(batch.Times)))
	return batchFormat.Wrap(head, message.Body)
}

// ReadBatch returns a stored batch.
func (s *Store) ReadBatch(id string, seq int) (*tacho.Batch, error) {
	return s.readBatch(BatchPath(id, seq), id, seq)
}

// readBatch reads the file at rel, which must hold batch seq of the session id.
func (s *Store) readBatch(rel, id string, seq int) (*tacho.Batch, error) {
	data, err := s.blobs.Read(rel)
	if err != nil {
		return nil, err
	}
	batch, err := decodeBatch(rel, data)
	if err != nil {
		return nil, err
	}
	if batch.Session.ID != id || batch.Seq != seq {
		return nil, blob.Damaged(rel, "it holds batch %d of %s", batch.Seq, batch.Session.ID)
	}
	return batch, nil
}

func decodeBatch(rel string, data []byte) (*tacho.Batch, error) {
	body, err := batchFormat.Unwrap(rel, data)
	if err != nil {
		return nil, err
	}
	if len(body) < headSize {
		return nil, blob.Damaged(rel, "it is too short")
	}
	flags := body[0]
	message := wire.Message{
		Body:     body[headSize:],
		Protobuf: flags&flagProtobuf != 0,
		Zstd:     flags&flagZstd != 0,
	}
	batch, err := message.Decode()
	if err != nil && flags&flagScene == 0 {
		// Read it as the release that accepted it did.
		batch, err = message.DecodeWithoutScene()
	}
	if newer, ok := errors.AsType[*wire.NewerFormatError](err); ok {
		return nil, blob.Newer(rel, strconv.FormatInt(newer.Format, 10), strconv.Itoa(wire.Format))
	}
	if err != nil {
		return nil, blob.Damaged(rel, "%v", err)
	}
	return batch, nil
}

// ReadHead reads only the start of a batch, so its checksum goes unchecked.
func (s *Store) ReadHead(id string, seq int) (Head, error) {
	header := batchFormat.Header()
	start, err := s.blobs.ReadStart(BatchPath(id, seq), len(header)+headSize)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, blob.ErrUnreachable) {
		return Head{}, err
	}
	head, isCurrent := bytes.CutPrefix(start, header)
	if isCurrent && len(head) == headSize {
		return decodeHead(head), nil
	}

	// The file has another version, or something is wrong. Reading it all says which.
	batch, err := s.ReadBatch(id, seq)
	if err != nil {
		return Head{}, err
	}
	return Head{Last: batch.Last, Interrupted: batch.Interrupted, Samples: len(batch.Times)}, nil
}

func decodeHead(head []byte) Head {
	flags := head[0]
	return Head{
		Last:        flags&flagLast != 0,
		Interrupted: flags&flagInterrupted != 0,
		// Every valid count fits in the low two bytes. Reading no more bounds what damage can claim.
		Samples: int(binary.LittleEndian.Uint16(head[1:])),
	}
}
