package roster

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// This file orders names as a reader expects: whatever their letter case, with É beside E,
// and with Class 9 before Class 10.

// collators is a pool because each is for one goroutine at a time.
var collators = sync.Pool{New: func() any { return collate.New(language.Und, collate.Numeric) }}

// CompareNames orders names as the roster's own lists do.
func CompareNames(a, b string) int {
	collator := collators.Get().(*collate.Collator)
	defer collators.Put(collator)
	return cmp.Or(collator.CompareString(Key(a), Key(b)), cmp.Compare(a, b))
}

func byName[Item any](items map[string]Item, nameOf func(Item) string) []Item {
	ids := slices.SortedFunc(maps.Keys(items), func(a, b string) int {
		return cmp.Or(CompareNames(nameOf(items[a]), nameOf(items[b])), cmp.Compare(a, b))
	})
	sorted := make([]Item, len(ids))
	for i, id := range ids {
		sorted[i] = items[id]
	}
	return sorted
}
