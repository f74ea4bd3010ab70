package logfile

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"slices"
	"strconv"

	"github.com/tacho-telemetry/tacho"
)

// hashSize is how many bytes of the SHA-256 digest are kept.
const hashSize = 16

// hasher makes a digest of a drive's samples, whatever the order of its columns.
//
// A file's drive token and default id come from the digest. If what is hashed
// changed, a file that is sent again would become a second session.
type hasher struct {
	hash         hash.Hash
	channelOrder []int    // the places of a row's values, by the channels' names
	stateOrder   []int    // the places of a row's states, by their names
	states       []string // the latest value of each state, so that repeating it changes nothing
	buf          []byte   // is reused for each row
}

func newHasher(channels []tacho.Channel, states []string) *hasher {
	h := &hasher{hash: sha256.New(), states: make([]string, len(states))}
	var namesWithUnits []string
	for _, c := range channels {
		namesWithUnits = append(namesWithUnits, c.Name+" "+c.Unit)
	}
	h.channelOrder = h.addNames(namesWithUnits)
	h.stateOrder = h.addNames(states)
	return h
}

// addNames hashes names in sorted order, and returns their places in that order.
func (h *hasher) addNames(names []string) []int {
	var order []int
	for _, name := range slices.Sorted(slices.Values(names)) {
		order = append(order, slices.Index(names, name))
		h.hash.Write([]byte(strconv.Quote(name)))
	}
	return order
}

// addRoadUsers hashes what a profile says of its road users, which is sent with their samples.
func (h *hasher) addRoadUsers(users map[string]*tacho.RoadUser) {
	for _, id := range sortedKeys(users) {
		fmt.Fprintf(h.hash, "%q %q %q %q", id, users[id].Name, users[id].Parent, users[id].Metadata)
	}
}

func (h *hasher) add(r *Row) {
	buf := binary.LittleEndian.AppendUint64(h.buf[:0], uint64(r.T))
	for _, i := range h.channelOrder {
		buf = binary.LittleEndian.AppendUint64(buf, canonicalBits(r.Values[i]))
	}
	for _, i := range h.stateOrder {
		if r.States[i] != "" {
			h.states[i] = r.States[i]
		}
		buf = strconv.AppendQuote(buf, h.states[i])
	}
	if len(r.Marks) == 0 {
		buf = append(buf, `""""`...) // This is a mark with no kind and no label.
	}
	for _, mark := range r.Marks {
		buf = strconv.AppendQuote(buf, mark.Kind)
		buf = strconv.AppendQuote(buf, mark.Label)
	}
	if r.RoadUser != "" {
		buf = strconv.AppendQuote(buf, r.RoadUser)
	}
	h.hash.Write(buf)
	h.buf = buf
}

func (h *hasher) sum() string {
	return hex.EncodeToString(h.hash.Sum(nil)[:hashSize])
}

// canonicalBits gives one form to -0 and 0, and to every NaN.
func canonicalBits(v float64) uint64 {
	if math.IsNaN(v) {
		v = math.NaN()
	}
	return math.Float64bits(withoutNegativeZero(v))
}

// withoutNegativeZero turns -0 into 0, and changes no other number.
func withoutNegativeZero(v float64) float64 { return v + 0 }
