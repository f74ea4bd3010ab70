package replay

import (
	"bytes"
	"errors"
)

// Codec names a video's compression as WebM does.
type Codec string

// The codecs whose frames are understood. For any other, the index trusts what
// the container says.
const (
	VP8 Codec = "V_VP8"
	VP9 Codec = "V_VP9"
)

var errBadFrame = errors.New("the data is not a whole frame of that codec")

// frameInfo is what a frame's own header says of it.
type frameInfo struct {
	key   bool // it can be decoded with no earlier frame
	shown bool // it is displayed, and not only kept for later frames to refer to
}

// understood reports whether inspect can read the codec's frames.
func (c Codec) understood() bool { return c == VP8 || c == VP9 }

// inspect reads a frame's own header. A container's flags miss hidden frames,
// and browsers leave out the keyframe flag.
func (c Codec) inspect(frame []byte) (frameInfo, error) {
	if c == VP8 {
		return inspectVP8(frame)
	}
	parts, err := splitSuperframe(frame)
	if err != nil {
		return frameInfo{}, err
	}
	var whole frameInfo
	for i, part := range parts {
		info, err := inspectVP9(part)
		if err != nil {
			return frameInfo{}, err
		}
		if i == 0 {
			whole.key = info.key
		}
		whole.shown = whole.shown || info.shown
	}
	return whole, nil
}

// inspectVP8 follows RFC 6386, section 9.1.
func inspectVP8(frame []byte) (frameInfo, error) {
	const (
		tagSize       = 3
		keyHeaderSize = 10
		interFrameBit = 0x01
		showFrameBit  = 0x10
		sizeShift     = 5 // the tag's other bits give the size of the first partition
		keyStartCode  = "\x9d\x01\x2a"
	)
	if len(frame) < tagSize {
		return frameInfo{}, errBadFrame
	}
	tag := int(frame[0]) | int(frame[1])<<8 | int(frame[2])<<16
	info := frameInfo{key: tag&interFrameBit == 0, shown: tag&showFrameBit != 0}

	headerSize := tagSize
	if info.key {
		headerSize = keyHeaderSize
		if !bytes.HasPrefix(frame[tagSize:], []byte(keyStartCode)) {
			return frameInfo{}, errBadFrame
		}
	}
	partitionSize := tag >> sizeShift
	if headerSize+partitionSize > len(frame) {
		return frameInfo{}, errBadFrame
	}
	return info, nil
}

// inspectVP9 follows the VP9 bitstream specification, section 6.2. The first byte
// has 2 bits of frame marker, 2 of profile, and then the flags.
func inspectVP9(frame []byte) (frameInfo, error) {
	const (
		frameMarker = 2
		profileBits = 0x30
		minKeySize  = 10

		// These are the flags, once they have been shifted to the top of a byte.
		showExistingBit = 0x80
		interFrameBit   = 0x40
		showFrameBit    = 0x20
	)
	if len(frame) == 0 || frame[0]>>6 != frameMarker {
		return frameInfo{}, errBadFrame
	}
	flags := frame[0] << 4
	if frame[0]&profileBits == profileBits { // profile 3 has a reserved bit
		flags <<= 1
	}
	if flags&showExistingBit != 0 { // it shows a frame that was decoded before
		return frameInfo{shown: true}, nil
	}
	info := frameInfo{key: flags&interFrameBit == 0, shown: flags&showFrameBit != 0}
	if info.key && len(frame) < minKeySize {
		return frameInfo{}, errBadFrame
	}
	return info, nil
}

// splitSuperframe splits VP9 data that packs several frames, by Annex B of the
// specification. Such data ends in a list of sizes, between two copies of a marker
// byte. Any other data is one frame.
func splitSuperframe(data []byte) ([][]byte, error) {
	const markerMask, markerBits = 0xe0, 0xc0
	if len(data) == 0 || data[len(data)-1]&markerMask != markerBits {
		return [][]byte{data}, nil
	}
	marker := data[len(data)-1]
	bytesPerSize := int(marker>>3&3) + 1
	count := int(marker&7) + 1
	listStart := len(data) - 2 - bytesPerSize*count
	if listStart < 0 || data[listStart] != marker {
		return [][]byte{data}, nil
	}

	sizes := data[listStart+1:]
	rest := data[:listStart]
	var parts [][]byte
	for i := range count {
		var size uint64
		for k := range bytesPerSize {
			size |= uint64(sizes[i*bytesPerSize+k]) << (8 * k)
		}
		if size > uint64(len(rest)) {
			return nil, errBadFrame
		}
		if size > 0 {
			parts = append(parts, rest[:size])
			rest = rest[size:]
		}
	}
	return parts, nil
}
