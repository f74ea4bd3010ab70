// Package tacho is the vocabulary that every part of the pipeline shares:
// sessions, channels, batches of samples, and the rules that make them valid.
//
// Simulators link package sampler. Packages curves, events and perf turn
// batches into what is stored.
package tacho

import (
	"math"
	"time"
)

// Micros is a time in whole microseconds from the start of a session, or a
// span of such time. Samples, curves, events, marks and video all share it.
type Micros int64

// Second is one second of session time.
const Second Micros = 1_000_000

// FromSeconds returns the nearest Micros to s.
func FromSeconds(s float64) Micros { return Micros(math.Round(s * 1e6)) }

// Seconds returns t in seconds.
func (t Micros) Seconds() float64 { return float64(t) / 1e6 }

// Duration returns t as a time.Duration.
func (t Micros) Duration() time.Duration { return time.Duration(t) * time.Microsecond }

// BatchSize is the number of samples in a sampler's full batch.
const BatchSize = 3000

// DefaultMaxGap is how far apart two samples of a channel may be before there
// is a gap between them, unless the session says otherwise.
const DefaultMaxGap = 2 * Second

// Limits on what a session and its batches may hold.
const (
	MaxDuration     = 7 * 24 * 3600 * Second
	MaxBatchSamples = 10_000
	MaxBatchEvents  = 100_000 // and as many marks
	MaxChannels     = 256     // and as many states, tags, videos and warnings
	MaxMetadata     = 64 << 10
	MaxText         = 1024 // bytes in a name, label, tag or state value
)
