package lru

import (
	"strings"
	"testing"
)

// held returns the keys that the cache has, without using them.
func held(c *Cache[string, int]) string {
	var keys []string
	for element := c.order.Front(); element != nil; element = element.Next() {
		keys = append(keys, element.Value.(*item[string, int]).key)
	}
	return strings.Join(keys, " ")
}

func TestWhatWasUsedLongestAgoGoesFirst(t *testing.T) {
	c := New[string, int](10)
	expect := func(keys string, used int) {
		t.Helper()
		if held(c) != keys || c.Used() != used || len(c.items) != c.order.Len() {
			t.Errorf("it holds %q in %d bytes, and not %q in %d", held(c), c.Used(), keys, used)
		}
	}
	c.Put("a", 1, 4)
	c.Put("b", 2, 4)
	if value, found := c.Get("a"); !found || value != 1 {
		t.Errorf("a is %d, %v", value, found)
	}
	c.Put("c", 3, 4)
	expect("c a", 8)

	c.Put("a", 4, 6)
	expect("a c", 10)

	c.Put("c", 5, 11)
	expect("a", 6)

	c.Put("d", 6, 1)
	if value, found := c.Take("a"); !found || value != 4 {
		t.Errorf("a is %d, %v", value, found)
	}
	expect("d", 1)

	c.Put("e", 7, 1)
	c.RemoveFunc(func(key string) bool { return key == "d" })
	expect("e", 1)

	c.Put("f", 8, 2)
	c.SetBudget(2)
	expect("f", 2)
}
