// Package lru is a cache with a budget of bytes. When it is over that budget, it
// forgets what was used longest ago.
package lru

import (
	"container/list"
	"sync"
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	// mu guards the fields below it.
	mu     sync.Mutex
	budget int
	// order has an *item for each value, with the most recently used at the front.
	order list.List
	items map[K]*list.Element
	// used is the sum of the items' sizes.
	used int
}

type item[K comparable, V any] struct {
	key   K
	value V
	size  int
}

// New returns an empty cache for values of up to budget bytes in all.
func New[K comparable, V any](budget int) *Cache[K, V] {
	return &Cache[K, V]{budget: budget, items: map[K]*list.Element{}}
}

// Put stores a value of some size, in place of any with its key. A value that is
// over the whole budget is not stored, and displaces no other.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, found := c.items[key]; found {
		c.remove(old)
	}
	if size > c.budget {
		return
	}
	c.items[key] = c.order.PushFront(&item[K, V]{key: key, value: value, size: size})
	c.used += size
	c.shrink()
}

// SetBudget replaces the budget, and forgets what no longer fits.
func (c *Cache[K, V]) SetBudget(budget int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.budget = budget
	c.shrink()
}

func (c *Cache[K, V]) shrink() {
	for c.used > c.budget {
		c.remove(c.order.Back())
	}
}

// Get returns a value, and leaves it in the cache.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, found := c.items[key]
	if !found {
		return value, false
	}
	c.order.MoveToFront(element)
	return element.Value.(*item[K, V]).value, true
}

// Take returns a value, and removes it from the cache.
func (c *Cache[K, V]) Take(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, found := c.items[key]
	if !found {
		return value, false
	}
	return c.remove(element), true
}

// RemoveFunc removes each value whose key matches.
func (c *Cache[K, V]) RemoveFunc(matches func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, element := range c.items {
		if matches(key) {
			c.remove(element)
		}
	}
}

// Used returns the sum of the values' sizes.
func (c *Cache[K, V]) Used() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}

func (c *Cache[K, V]) remove(element *list.Element) V {
	removed := c.order.Remove(element).(*item[K, V])
	delete(c.items, removed.key)
	c.used -= removed.size
	return removed.value
}
