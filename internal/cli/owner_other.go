//go:build !unix

package cli

// Files inherit their folder's permissions here.
func checkOwner(string) error { return nil }
