package perf

import (
	"math"
	"sort"
)

// applyRulings adds and dismisses faults as the instructors have decided.
func (a *analysis) applyRulings() {
	if len(a.drive.Rulings) == 0 {
		return
	}
	list := faultList{chains: map[faultKey][]faultChain{}}
	for _, fault := range a.report.Faults {
		list.add(fault)
	}
	for _, ruling := range a.drive.Rulings {
		if ruling.Reason == "" {
			fault := ruling.Fault
			fault.Edit = ruling.Edit
			fault.Points = a.rules.points(fault.Severity)
			list.add(fault)
			continue
		}
		if fault, found := list.dismiss(&ruling); found {
			a.report.Dismissed = append(a.report.Dismissed, Dismissal{Fault: fault, Reason: ruling.Reason, Edit: ruling.Edit})
		}
	}

	a.report.Faults = a.report.Faults[:0]
	for _, entry := range list.entries {
		if !entry.dismissed {
			a.report.Faults = append(a.report.Faults, entry.Fault)
		}
	}
}

// faultList holds a report's faults so that a dismissal need not look at them all.
type faultList struct {
	entries []*faultEntry // in the order that they were added
	// Each key has one chain, because a check gives its faults in order and a ruling adds
	// only one. It has more only if several rulings share a number.
	chains map[faultKey][]faultChain
}

// faultKey is what a dismissal must have in common with its fault.
type faultKey struct {
	kind string
	edit int
}

type faultEntry struct {
	Fault
	dismissed bool
	// next is, once it is dismissed, a later index in its chain. All before that index,
	// from this one on, are dismissed too.
	next int
}

// faultChain is faults of which each starts and ends no sooner than the one before it ends.
type faultChain []*faultEntry

func (l *faultList) add(fault Fault) {
	entry := &faultEntry{Fault: fault}
	l.entries = append(l.entries, entry)

	key := faultKey{fault.Kind, fault.Edit}
	if chains := l.chains[key]; len(chains) > 0 {
		chain := chains[len(chains)-1]
		last := chain[len(chain)-1]
		if last.T <= last.End && last.End <= fault.T && fault.T <= fault.End {
			chains[len(chains)-1] = append(chain, entry)
			return
		}
	}
	l.chains[key] = append(l.chains[key], faultChain{entry})
}

// dismiss takes out one fault: of those that the ruling could mean, the one that starts
// nearest to its own, and of equals the one that was added first.
func (l *faultList) dismiss(ruling *Ruling) (Fault, bool) {
	distance := func(entry *faultEntry) float64 { return math.Abs(entry.T - ruling.T) }
	var nearest *faultEntry
	nearestIndex := 0
	for _, chain := range l.chains[faultKey{ruling.Kind, ruling.Fault.Edit}] {
		// Of the faults that end when the ruling starts or later, only the first can start
		// before it. So the nearest is the first or the second.
		i := sort.Search(len(chain), func(i int) bool { return chain[i].End >= ruling.T })
		for range 2 {
			i = chain.skipDismissed(i)
			if i == len(chain) {
				break
			}
			if entry := chain[i]; ruling.couldMean(entry.Fault) && (nearest == nil || distance(entry) < distance(nearest)) {
				nearest = entry
				nearestIndex = i
			}
			i++
		}
	}
	if nearest == nil {
		return Fault{}, false
	}
	nearest.dismissed = true
	nearest.next = nearestIndex + 1
	return nearest.Fault, true
}

// skipDismissed returns the first index from i on whose fault is not dismissed, or the
// chain's length. It shortens the way for the next call.
func (c faultChain) skipDismissed(i int) int {
	found := i
	for found < len(c) && c[found].dismissed {
		found = c[found].next
	}
	for i < found {
		entry := c[i]
		i = entry.next
		entry.next = found
	}
	return found
}

// couldMean reports whether a dismissal may be about a fault of its kind. An overlap is
// enough, so that a dismissal follows a fault that new rules have moved a little.
func (r *Ruling) couldMean(fault Fault) bool {
	overlaps := fault.T <= r.End && r.T <= fault.End
	endedInTime := r.By == 0 || fault.End <= r.By
	return overlaps && endedInTime
}
