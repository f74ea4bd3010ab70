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
	idEBML            = 0x1a45dfa3
	idSegment         = 0x18538067
	idInfo            = 0x1549a966
	idTracks          = 0x1654ae6b
	idTrackEntry      = 0xae
	idDefaultDuration = 0x23e383
	idCluster         = 0x1f43b675
	idTimecode        = 0xe7
	idSimpleBlock     = 0xa3
	idBlockGroup      = 0xa0
	idBlock           = 0xa1
	idReferenceBlock  = 0xfb

	unknownSize = -1
	maxElement  = 64 << 20
)

var errBroken = errors.New("an element is malformed")

type element struct {
	id            uint64
	start, sizeAt int64 // of its id, and of its size
	body, size    int64
}

// elements reads a file once, and counts its bytes.
type elements struct {
	r   *bufio.Reader
	pos int64
	buf bytes.Buffer
}

// vint returns a number of variable length, with its length marker.
func (e *elements) vint() (value uint64, length int, err error) {
	for i := 0; i == 0 || i < length; i++ {
		b, err := e.r.ReadByte()
		if errors.Is(err, io.EOF) && i > 0 {
			return 0, 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, 0, err
		}
		if i == 0 {
			if length = bits.LeadingZeros8(b) + 1; length > 8 {
				return 0, 0, errBroken
			}
		}
		value, e.pos = value<<8|uint64(b), e.pos+1
	}
	return value, length, nil
}

// next returns io.EOF only where the file ends between elements.
func (e *elements) next() (el element, err error) {
	el.start = e.pos
	if el.id, _, err = e.vint(); err != nil {
		return el, err
	}
	el.sizeAt = e.pos
	size, length, err := e.vint()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	mask := uint64(1)<<(7*length) - 1
	if el.body, el.size = e.pos, int64(size&mask); size&mask == mask {
		el.size = unknownSize
	}
	return el, err
}

// copy passes on an element's body.
func (e *elements) copy(to io.Writer, el element) error {
	if el.size == unknownSize {
		return errBroken
	}
	n, err := io.CopyN(to, e.r, el.size)
	if e.pos += n; errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// read returns an element's body, which is good until the next call.
func (e *elements) read(el element) ([]byte, error) {
	if el.size > maxElement {
		return nil, errBroken
	}
	e.buf.Reset()
	err := e.copy(&e.buf, el)
	return e.buf.Bytes(), err
}

func (e *elements) decode(el element, into any) error {
	body, err := e.read(el)
	if err == nil && ebml.Unmarshal(bytes.NewReader(body), into, ebml.WithIgnoreUnknown(true), ebml.WithMaxLeafElementSize(uint64(len(body))+1)) != nil {
		return errBroken
	}
	return err
}

// sizeField writes a size in so many bytes.
func sizeField(size int64, length int) []byte {
	field := make([]byte, length)
	for i := range field {
		field[i] = byte(size >> (8 * (length - 1 - i)))
	}
	field[0] |= 0x80 >> (length - 1)
	return field
}

// rewrite returns a master element whose children are what change makes of
// those in body. A child that it returns nil for is left out.
func rewrite(id ebml.ElementType, body []byte, change func(id uint64, whole, content []byte) []byte, extra ...byte) []byte {
	var out []byte
	for e := (elements{r: bufio.NewReader(bytes.NewReader(body))}); ; {
		el, err := e.next()
		if err != nil || e.copy(io.Discard, el) != nil {
			break
		}
		out = append(out, change(el.id, body[el.start:e.pos], body[el.body:e.pos])...)
	}
	return slices.Concat(id.Bytes(), sizeField(int64(len(out)+len(extra)), 8), out, extra)
}
