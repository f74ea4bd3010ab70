package study

import (
	"math"
	"testing"
)

func TestASummaryCountsEachDriverOnce(t *testing.T) {
	var group Group
	if s := group.Summary(); s != (Summary{}) {
		t.Errorf("an empty group has %+v", s)
	}
	group.Add("a", "a1", 0)
	group.Add("a", "a2", 1)
	group.Add("a", "a2", 5)
	if s := group.Summary(); s.N != 1 || *s.Mean != 2 || s.SD != nil || s.Low != nil || s.High != nil {
		t.Errorf("one driver has %+v", s)
	}

	// Nobody can say that two drives with no driver are one person's.
	group.Add("", "x", 4)
	group.Add("", "y", 6)
	s := group.Summary()
	const tableT = 4.302653 // Student's t for 2 degrees of freedom
	margin := tableT * 2 / math.Sqrt(3)
	if s.N != 3 || *s.Mean != 4 || *s.SD != 2 || math.Abs(*s.Low-4+margin) > 1e-5 || math.Abs(*s.High-4-margin) > 1e-5 {
		t.Errorf("got n %d, mean %v, sd %v, from %v to %v", s.N, *s.Mean, *s.SD, *s.Low, *s.High)
	}
}
