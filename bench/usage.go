package main

// usage is what a process has used since it began.
type usage struct {
	CPU  float64 // user and system seconds
	Peak float64 // resident MB
}
