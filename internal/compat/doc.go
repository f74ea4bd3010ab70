// Package compat holds only tests. They check the two promises of docs/compatibility.md by building each release from
// the git history and running its programs beside today's.
//
// The tests that need git are behind the build tag "outside":
//
//	go test -tags outside ./internal/compat
//
// The others show that each comparison reports the changes that it is meant to find.
package compat
