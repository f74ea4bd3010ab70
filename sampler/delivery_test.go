package sampler

import "testing"

func TestOnlyALaterNoticeIsBelieved(t *testing.T) {
	baseline := version{revision: 7, written: 100}
	for name, c := range map[string]struct {
		read version
		want bool
	}{
		"none": {version{}, false}, "the same": {baseline, false}, "from a replica that lags": {version{6, 90}, false},
		"the next": {version{8, 110}, true}, "from a leader whose clock is behind": {version{8, 90}, true},
		"from a broker that lost its disk": {version{1, 110}, true},
	} {
		if c.read.follows(baseline) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
