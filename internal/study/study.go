// Package study asks questions of many stored drives: their measures under a study's
// rules, the statistics of groups of them, and the moments at which a condition holds.
// It changes nothing that is stored.
package study
