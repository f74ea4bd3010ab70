package replay

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/at-wat/ebml-go"
)

// The EBML elements that the index walks itself. ebml-go decodes their content,
// but its own walk loses the position after a cluster of unknown size, and does
// not always notice a file that is cut short.
const (
	idEBML             = 0x1a45dfa3
	idSegment          = 0x18538067
	idInfo             = 0x1549a966
	idTracks           = 0x1654ae6b
	idTrackEntry       = 0xae
	idDefaultDuration  = 0x23e383
	idCodecPrivate     = 0x63a2
	idContentEncodings = 0x6d80
	idCluster          = 0x1f43b675
	idTimecode         = 0xe7
	idSimpleBlock      = 0xa3
	idBlockGroup       = 0xa0
	idBlock            = 0xa1
	idReferenceBlock   = 0xfb

	// unknownSize is that of an element that was still being written.
	unknownSize = -1
	// maxElement bounds an element that is read into memory, in bytes.
	maxElement = 64 << 20
	// maxVintSize is the most bytes that an id or a size can take. Every size that
	// this package writes takes as many, so that it is known before the size is.
	maxVintSize = 8
)

var errBroken = errors.New("an element is malformed")

// element is the head of an EBML element, with offsets in the file.
type element struct {
	id     uint64
	start  int64 // the offset of its id
	sizeAt int64 // the offset of its size
	body   int64 // the offset of its content
	size   int64 // the length of its content, or unknownSize
}

// elementReader reads a file once, from its start.
type elementReader struct {
	r   *bufio.Reader
	pos int64        // the bytes that have been read
	buf bytes.Buffer // the content that read returned last
}

// vint returns a number of variable length, with its length marker. The zeros before
// the first 1 bit count the bytes that follow the first.
func (e *elementReader) vint() (value uint64, length int, err error) {
	first, err := e.r.ReadByte()
	if err != nil {
		return 0, 0, err
	}
	length = bits.LeadingZeros8(first) + 1
	if length > maxVintSize {
		return 0, 0, errBroken
	}
	e.pos++
	value = uint64(first)
	for range length - 1 {
		b, err := e.r.ReadByte()
		if err != nil {
			return 0, 0, unexpectedEOF(err)
		}
		e.pos++
		value = value<<8 | uint64(b)
	}
	return value, length, nil
}

// unexpectedEOF is for a read within an element, where the file must not end.
func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// next reads the head of the next element. It returns io.EOF only where the file
// ends between elements. The element's start is set even with an error.
func (e *elementReader) next() (element, error) {
	el := element{start: e.pos}
	id, _, err := e.vint()
	if err != nil {
		return el, err
	}
	el.id = id
	el.sizeAt = e.pos
	size, length, err := e.vint()
	if err != nil {
		return el, unexpectedEOF(err)
	}
	el.body = e.pos

	allOnes := uint64(1)<<(7*length) - 1 // the bits after the length marker
	el.size = int64(size & allOnes)
	if size&allOnes == allOnes {
		el.size = unknownSize
	}
	return el, nil
}

// copy passes on an element's body.
func (e *elementReader) copy(to io.Writer, el element) error {
	if el.size == unknownSize {
		return errBroken
	}
	n, err := io.CopyN(to, e.r, el.size)
	e.pos += n
	return unexpectedEOF(err)
}

// read returns an element's body, which is good until the next call.
func (e *elementReader) read(el element) ([]byte, error) {
	if el.size > maxElement {
		return nil, errBroken
	}
	e.buf.Reset()
	err := e.copy(&e.buf, el)
	return e.buf.Bytes(), err
}

// decode reads an element's children into a struct, and skips those that it lacks.
func (e *elementReader) decode(el element, into any) error {
	body, err := e.read(el)
	if err != nil {
		return err
	}
	noLargerThanBody := ebml.WithMaxLeafElementSize(uint64(len(body)) + 1)
	if err := ebml.Unmarshal(bytes.NewReader(body), into, ebml.WithIgnoreUnknown(true), noLargerThanBody); err != nil {
		return errBroken
	}
	return nil
}

// sizeField writes a size in so many bytes.
func sizeField(size int64, length int) []byte {
	field := make([]byte, length)
	for i := range field {
		field[i] = byte(size >> (8 * (length - 1 - i)))
	}
	field[0] |= 0x80 >> (length - 1) // the length marker
	return field
}

// encodeElement returns a whole element with that content.
func encodeElement(id ebml.ElementType, content []byte) []byte {
	return slices.Concat(id.Bytes(), sizeField(int64(len(content)), maxVintSize), content)
}

// child is an element that is in memory, within its parent's content.
type child struct {
	id      uint64
	whole   []byte // with its id and size
	content []byte
}

// childrenOf splits an element's content, up to any child that is malformed.
func childrenOf(content []byte) []child {
	var children []child
	e := elementReader{r: bufio.NewReader(bytes.NewReader(content))}
	for {
		el, err := e.next()
		if err != nil {
			return children
		}
		if err := e.copy(io.Discard, el); err != nil {
			return children
		}
		children = append(children, child{id: el.id, whole: content[el.start:e.pos], content: content[el.body:e.pos]})
	}
}
