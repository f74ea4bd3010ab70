package store

import (
	"encoding/binary"
	"fmt"
	"path"
	"strings"

	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// The body of curves.bin and scene.bin is a count, an index of names and sizes,
// and then the curves. In scene.bin, a curve's name is its road user's id, a
// slash, and its channel.
var curvesFormat = blob.BinaryFormat{Magic: "TCVS", Version: 2}

func encodeCurves(tracks ...session.Track) ([]byte, error) {
	var count uint64
	var index, bodies []byte
	for _, track := range tracks {
		for _, curve := range track.Curves {
			name := path.Join(track.ID, curve.Channel.Name)
			body, err := curve.MarshalBinary()
			if err != nil {
				return nil, fmt.Errorf("the curve %s: %w", name, err)
			}
			index = append(index, byte(len(name)))
			index = append(index, name...)
			index = binary.AppendUvarint(index, uint64(len(body)))
			bodies = append(bodies, body...)
			count++
		}
	}
	return curvesFormat.Wrap(binary.AppendUvarint(nil, count), index, bodies), nil
}

// decodeCurves returns the curves that parts asks for, by road user.
func decodeCurves(rel string, data []byte, parts session.Parts) (map[string][]curves.Curve, error) {
	body, err := curvesFormat.Unwrap(rel, data)
	if err != nil {
		return nil, err
	}
	index, bodies, ok := cutCurveIndex(body)
	if !ok {
		return nil, blob.Damaged(rel, "its index is malformed")
	}
	byRoadUser := map[string][]curves.Curve{}
	for _, entry := range index {
		if entry.size > uint64(len(bodies)) {
			return nil, blob.Damaged(rel, "its index is malformed")
		}
		encoded := bodies[:entry.size]
		bodies = bodies[entry.size:]
		if !parts.WantsChannel(entry.channel) || !parts.WantsRoadUser(entry.roadUser) {
			continue
		}
		var curve curves.Curve
		if err := curve.UnmarshalBinary(encoded); err != nil {
			return nil, blob.Damaged(rel, "%v", err)
		}
		byRoadUser[entry.roadUser] = append(byRoadUser[entry.roadUser], curve)
	}
	return byRoadUser, nil
}

type curveEntry struct {
	roadUser string
	channel  string
	size     uint64
}

// cutCurveIndex reads the index at the start of body, and returns what follows it.
func cutCurveIndex(body []byte) (index []curveEntry, rest []byte, ok bool) {
	count, rest, ok := cutUvarint(body)
	if !ok {
		return nil, nil, false
	}
	for range count {
		if len(rest) == 0 || len(rest) <= int(rest[0]) {
			return nil, nil, false
		}
		nameEnd := 1 + int(rest[0])
		roadUser, channel := path.Split(string(rest[1:nameEnd]))

		var size uint64
		size, rest, ok = cutUvarint(rest[nameEnd:])
		if !ok {
			return nil, nil, false
		}
		index = append(index, curveEntry{roadUser: strings.TrimSuffix(roadUser, "/"), channel: channel, size: size})
	}
	return index, rest, true
}

func cutUvarint(data []byte) (value uint64, rest []byte, ok bool) {
	value, size := binary.Uvarint(data)
	if size <= 0 {
		return 0, nil, false
	}
	return value, data[size:], true
}
