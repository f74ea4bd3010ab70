package store

import (
	"encoding/binary"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tacho-telemetry/tacho"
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

// curveFile is curves.bin or scene.bin in memory. It decodes each curve once,
// when that is first asked for. Any number of goroutines may use it, and they
// share the points, which nobody may change.
type curveFile struct {
	// data is the whole file.
	data    []byte
	entries []curveEntry
	// decodedBytes is about how much memory the curves that have been decoded take.
	decodedBytes atomic.Int64
}

// curveEntry is one curve of a file.
type curveEntry struct {
	roadUser string
	channel  string
	encoded  []byte

	// decode sets the two fields below it.
	decode sync.Once
	curve  curves.Curve
	err    error
}

// parseCurveFile checks a file and reads its index. It decodes no curve.
func parseCurveFile(rel string, data []byte) (*curveFile, error) {
	body, err := curvesFormat.Unwrap(rel, data)
	if err != nil {
		return nil, err
	}
	index, bodies, ok := cutCurveIndex(body)
	if !ok {
		return nil, blob.Damaged(rel, "its index is malformed")
	}
	file := &curveFile{data: data, entries: make([]curveEntry, len(index))}
	for i, item := range index {
		if item.size > uint64(len(bodies)) {
			return nil, blob.Damaged(rel, "its index is malformed")
		}
		roadUser, channel := path.Split(item.name)
		file.entries[i] = curveEntry{
			roadUser: strings.TrimSuffix(roadUser, "/"),
			channel:  channel,
			encoded:  bodies[:item.size],
		}
		bodies = bodies[item.size:]
	}
	return file, nil
}

// curves returns the curves that parts asks for, by road user.
func (f *curveFile) curves(rel string, info *session.Info, parts session.Parts) (map[string][]curves.Curve, error) {
	byRoadUser := map[string][]curves.Curve{}
	for i := range f.entries {
		entry := &f.entries[i]
		if !parts.WantsChannel(entry.channel) || !parts.WantsRoadUser(entry.roadUser) {
			continue
		}
		curve := curves.Curve{Channel: tacho.Channel{Name: entry.channel}}
		if parts.At == nil || entry.roadUser == "" || mayHaveValueAt(info.Child(entry.roadUser), *parts.At) {
			entry.decode.Do(func() {
				entry.err = entry.curve.UnmarshalBinary(entry.encoded)
				f.decodedBytes.Add(sizeInMemory(&entry.curve))
			})
			if entry.err != nil {
				return nil, blob.Damaged(rel, "%v", entry.err)
			}
			curve = entry.curve
		}
		byRoadUser[entry.roadUser] = append(byRoadUser[entry.roadUser], curve)
	}
	return byRoadUser, nil
}

// mayHaveValueAt reports false only if no curve of a road user reaches t. The fit
// moves each sample that repeats a time on by a microsecond, so a curve can end
// that much after the last sample.
func mayHaveValueAt(child session.Child, t tacho.Micros) bool {
	first := tacho.FromSeconds(child.Start)
	last := tacho.FromSeconds(child.End) + tacho.Micros(child.Samples)
	return first <= t && t <= last
}

func sizeInMemory(c *curves.Curve) int64 {
	const pointBytes, runBytes = 16, 24
	return int64(c.Len()*pointBytes + len(c.Runs)*runBytes)
}

// size returns about how much memory the file holds now.
func (f *curveFile) size() int64 {
	const entryBytes = 256
	return int64(cap(f.data)+len(f.entries)*entryBytes) + f.decodedBytes.Load()
}

// indexItem is what a file's index says of one curve.
type indexItem struct {
	name string
	size uint64
}

// cutCurveIndex reads the index at the start of body, and returns what follows it.
func cutCurveIndex(body []byte) (index []indexItem, rest []byte, ok bool) {
	count, rest, ok := cutUvarint(body)
	if !ok {
		return nil, nil, false
	}
	for range count {
		if len(rest) == 0 || len(rest) <= int(rest[0]) {
			return nil, nil, false
		}
		nameEnd := 1 + int(rest[0])
		item := indexItem{name: string(rest[1:nameEnd])}
		item.size, rest, ok = cutUvarint(rest[nameEnd:])
		if !ok {
			return nil, nil, false
		}
		index = append(index, item)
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
