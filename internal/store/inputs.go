package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/session"
)

// Inputs lists a session's batches and edits by number, in order. Each is
// created once, and a batch is replaced only to repair or complete it, or to erase a person.
type Inputs struct {
	Batches []int
	Edits   []int
	// version changes when a batch is replaced.
	version string
}

// Inputs lists what a session is built from.
func (s *Store) Inputs(id string) (Inputs, error) {
	listing, err := s.blobs.ListAll(sessionPath(id), batchesDir, journalDir)
	if err != nil {
		return Inputs{}, err
	}
	return Inputs{
		Batches: fileNumbers(listing.Names[batchesDir], batchSuffix),
		Edits:   fileNumbers(listing.Names[journalDir], editSuffix),
		version: listing.Version,
	}, nil
}

// fileNumbers returns the numbers of the names that numberedName could have made.
func fileNumbers(names []string, suffix string) []int {
	var numbers []int
	for _, name := range names {
		digits, ok := strings.CutSuffix(name, suffix)
		if !ok || len(digits) != numberWidth {
			continue
		}
		number, err := strconv.ParseUint(digits, 10, 31)
		if err == nil {
			numbers = append(numbers, int(number))
		}
	}
	return numbers
}

// Same reports whether no input was added between two lists, and none was replaced.
func (in Inputs) Same(other Inputs) bool {
	return in.Counts() == other.Counts() && in.version == other.version
}

// WithBatchesOf returns the inputs with the batches of a later list.
func (in Inputs) WithBatchesOf(later Inputs) Inputs {
	later.Edits = in.Edits
	return later
}

// WithEdit returns the inputs with one more edit.
func (in Inputs) WithEdit(n int) Inputs {
	in.Edits = append(slices.Clip(in.Edits), n)
	return in
}

// Counts returns how many batches there are, and the number of the last edit.
func (in Inputs) Counts() session.Counts {
	counts := session.Counts{Batches: len(in.Batches)}
	if len(in.Edits) > 0 {
		counts.Edits = in.Edits[len(in.Edits)-1]
	}
	return counts
}

// Has reports whether a batch is listed.
func (in Inputs) Has(seq int) bool {
	_, found := slices.BinarySearch(in.Batches, seq)
	return found
}

// HasFirst reports whether the first n batches are all listed.
func (in Inputs) HasFirst(n int) bool {
	if n == 0 {
		return true
	}
	// The numbers are sorted and distinct, so the nth is n-1 only if none before it is missing.
	return n <= len(in.Batches) && in.Batches[n-1] == n-1
}
