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

// inspect reads a frame's own header. A container's flags miss hidden frames,
// and browsers leave out the keyframe flag.
func (c Codec) inspect(frame []byte) (key, shown bool, err error) {
	if c == VP8 {
		return inspectVP8(frame)
	}
	parts, err := superframe(frame)
	for i, part := range parts {
		partKey, partShown, partErr := inspectVP9(part)
		if partErr != nil {
			return false, false, partErr
		}
		key, shown = key || i == 0 && partKey, shown || partShown
	}
	return key, shown, err
}

// RFC 6386, section 9.1.
func inspectVP8(frame []byte) (key, shown bool, err error) {
	if len(frame) < 3 {
		return false, false, errBadFrame
	}
	tag := int(frame[0]) | int(frame[1])<<8 | int(frame[2])<<16
	key, shown = tag&1 == 0, tag&0x10 != 0
	head := 3
	if key {
		head = 10
	}
	if head+tag>>5 > len(frame) || key && !bytes.HasPrefix(frame[3:], []byte{0x9d, 0x01, 0x2a}) {
		return false, false, errBadFrame
	}
	return key, shown, nil
}

// The VP9 bitstream specification, section 6.2.
func inspectVP9(frame []byte) (key, shown bool, err error) {
	if len(frame) == 0 || frame[0]>>6 != 2 {
		return false, false, errBadFrame
	}
	flags := frame[0] << 4
	if frame[0]&0x30 == 0x30 { // profile 3 has a reserved bit
		flags <<= 1
	}
	if flags&0x80 != 0 { // it shows a frame that was decoded before
		return false, true, nil
	}
	key, shown = flags&0x40 == 0, flags&0x20 != 0
	if key && len(frame) < 10 {
		return false, false, errBadFrame
	}
	return key, shown, nil
}

// superframe splits VP9 data that packs several frames: Annex B.
func superframe(data []byte) (parts [][]byte, err error) {
	if len(data) == 0 || data[len(data)-1]&0xe0 != 0xc0 {
		return [][]byte{data}, nil
	}
	marker := data[len(data)-1]
	width, count := int(marker>>3&3)+1, int(marker&7)+1
	start := len(data) - 2 - width*count
	if start < 0 || data[start] != marker {
		return [][]byte{data}, nil
	}
	sizes, rest := data[start+1:], data[:start]
	for i := range count {
		var size uint64
		for k := range width {
			size |= uint64(sizes[i*width+k]) << (8 * k)
		}
		if size > uint64(len(rest)) {
			return nil, errBadFrame
		} else if size > 0 {
			parts, rest = append(parts, rest[:size]), rest[size:]
		}
	}
	return parts, nil
}
