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

// byName works out each name's place only once, since a roster may be long.
func byName[Item any](items map[string]Item, nameOf func(Item) string) []Item {
	collator := collators.Get().(*collate.Collator)
	defer collators.Put(collator)
	keys := make(map[string]string, len(items))
	var buffer collate.Buffer
	for id, item := range items {
		keys[id] = string(collator.KeyFromString(&buffer, Key(nameOf(item))))
		buffer.Reset()
	}
	ids := slices.SortedFunc(maps.Keys(items), func(a, b string) int {
		return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a, b))
	})
	sorted := make([]Item, len(ids))
	for i, id := range ids {
		sorted[i] = items[id]
	}
	return sorted
}
