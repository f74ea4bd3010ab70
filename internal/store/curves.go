package store

import (
	"encoding/binary"
	"path"
	"strings"

	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// This file is curves.bin and scene.bin. In the second, a curve's name is its
// road user's id, a slash, and its channel.

var curvesFormat = binaryFormat{"TCVS", 2}

// encodeCurves writes an index of names and sizes, and then the curves.
func encodeCurves(owners ...session.Track) ([]byte, error) {
	var index, bodies []byte
	var count uint64
	for _, owner := range owners {
		for _, c := range owner.Curves {
			body, err := c.MarshalBinary()
			if err != nil {
				return nil, err
			}
			name := path.Join(owner.ID, c.Channel.Name)
			index = binary.AppendUvarint(append(append(index, byte(len(name))), name...), uint64(len(body)))
			bodies, count = append(bodies, body...), count+1
		}
	}
	return finish(append(append(binary.AppendUvarint(curvesFormat.start(), count), index...), bodies...)), nil
}

// decodeCurves returns the curves that are wanted, by road user.
func decodeCurves(rel string, data []byte, parts session.Parts) (map[string][]curves.Curve, error) {
	body, err := curvesFormat.open(rel, data)
	if err != nil {
		return nil, err
	}
	type entry struct {
		name string
		size uint64
	}
	var index []entry
	count, n := binary.Uvarint(body)
	for ; n > 0 && count > 0; count-- {
		if body = body[n:]; len(body) == 0 || len(body) <= int(body[0]) {
			break
		}
		e := entry{name: string(body[1 : 1+int(body[0])])}
		body = body[1+len(e.name):]
		e.size, n = binary.Uvarint(body)
		index = append(index, e)
	}
	if n <= 0 || count > 0 {
		return nil, damaged(rel, "its index is malformed")
	}
	body = body[n:]
	out := map[string][]curves.Curve{}
	for _, e := range index {
		if e.size > uint64(len(body)) {
			return nil, damaged(rel, "its index is malformed")
		}
		owner, channel := path.Split(e.name)
		if owner = strings.TrimSuffix(owner, "/"); parts.WantsChannel(channel) && parts.WantsRoadUser(owner) {
			var c curves.Curve
			if err := c.UnmarshalBinary(body[:e.size]); err != nil {
				return nil, damaged(rel, err)
			}
			out[owner] = append(out[owner], c)
		}
		body = body[e.size:]
	}
	return out, nil
}
