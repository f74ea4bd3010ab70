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
	// flagRig says the same of the session's rig and reports.
	flagRig
)

// Head is what a stored batch says of itself in its first bytes.
type Head struct {
	Last        bool
	Interrupted bool
	Samples     int
}

// HeadOf returns the head that a batch is stored with.
func HeadOf(batch *tacho.Batch) Head {
	return Head{Last: batch.Last, Interrupted: batch.Interrupted, Samples: len(batch.Times)}
}

// BatchFile is the whole content of a batch's file, whose checksum is right.
type BatchFile struct {
	rel  string
	id   string
	seq  int
	data []byte
	// body is the head and the message. It is set only in a file that was read.
	body []byte
}

// NewBatchFile returns the file for the message that batch was decoded from.
// Keeping the message keeps any field that this release does not know.
func NewBatchFile(batch *tacho.Batch, message wire.Message) BatchFile {
	return BatchFile{rel: BatchPath(batch.Session.ID, batch.Seq), data: encodeBatch(batch, message)}
}

// Checksum tells the file from another that has taken its place.
func (f BatchFile) Checksum() uint32 {
	return blob.Checksum(f.data)
}

// SaveBatch stores a batch in the background, as blob.Store.Save does.
func (s *Store) SaveBatch(file BatchFile, mode blob.Mode, done func(error)) {
	s.blobs.Save(file.rel, file.data, mode, done)
}

func encodeBatch(batch *tacho.Batch, message wire.Message) []byte {
	message = message.Compressed()
	flags := byte(flagZstd | flagScene | flagRig)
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

// ReadBatchFile reads and checks a batch's file, without decoding it.
func (s *Store) ReadBatchFile(id string, seq int) (BatchFile, error) {
	return s.readBatchFile(BatchPath(id, seq), id, seq)
}

// readBatch reads the file at rel, which must hold batch seq of the session id.
func (s *Store) readBatch(rel, id string, seq int) (*tacho.Batch, error) {
	file, err := s.readBatchFile(rel, id, seq)
	if err != nil {
		return nil, err
	}
	return file.Decode()
}

func (s *Store) readBatchFile(rel, id string, seq int) (BatchFile, error) {
	data, err := s.blobs.Read(rel)
	if err != nil {
		return BatchFile{}, err
	}
	body, err := batchFormat.Unwrap(rel, data)
	if err != nil {
		return BatchFile{}, err
	}
	return BatchFile{rel: rel, id: id, seq: seq, data: data, body: body}, nil
}

// Decode returns the batch in a file that was read.
func (f BatchFile) Decode() (*tacho.Batch, error) { return f.decode(wire.Message.Decode) }

// DecodeChannels is a quicker Decode, whose batch may lack all but some of the trainee's channels.
func (f BatchFile) DecodeChannels(wanted func(name string) bool) (*tacho.Batch, error) {
	return f.decode(func(m wire.Message) (*tacho.Batch, error) { return m.DecodeChannels(wanted) })
}

type messageDecoder func(wire.Message) (*tacho.Batch, error)

func (f BatchFile) decode(decode messageDecoder) (*tacho.Batch, error) {
	batch, err := decodeBatch(f.rel, f.body, decode)
	if err != nil {
		return nil, err
	}
	if batch.Session.ID != f.id || batch.Seq != f.seq {
		return nil, blob.Damaged(f.rel, "it holds batch %d of %s", batch.Seq, batch.Session.ID)
	}
	return batch, nil
}

// messageIn returns the message in a file's body, which must have a whole head.
func messageIn(body []byte) wire.Message {
	flags := body[0]
	return wire.Message{
		Body:     body[headSize:],
		Protobuf: flags&flagProtobuf != 0,
		Zstd:     flags&flagZstd != 0,
	}
}

func decodeBatch(rel string, body []byte, decode messageDecoder) (*tacho.Batch, error) {
	if len(body) < headSize {
		return nil, blob.Damaged(rel, "it is too short")
	}
	flags := body[0]
	message := messageIn(body)
	batch, err := decode(message)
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
	if flags&flagRig == 0 {
		batch.Session.Rig = ""
		batch.Session.Reports = nil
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
	return HeadOf(batch), nil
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
