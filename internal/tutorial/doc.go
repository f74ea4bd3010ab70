// Package tutorial holds only tests. They follow docs/tutorial.md as a reader would, and check what it says.
package tutorial
