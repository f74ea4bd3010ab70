// Package tutorial holds only tests. They follow docs/tutorial.md and docs/analysis.md as a reader
// would, and check what those say.
package tutorial
