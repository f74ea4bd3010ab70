package sampler

import "testing"

func TestOnlyALaterNoticeIsBelieved(t *testing.T) {
	baseline := noticeVersion{revision: 7, written: 100}
	for name, c := range map[string]struct {
		read noticeVersion
		want bool
	}{
		"none":                                {noticeVersion{}, false},
		"the same":                            {baseline, false},
		"from a replica that lags":            {noticeVersion{6, 90}, false},
		"the next":                            {noticeVersion{8, 110}, true},
		"from a leader whose clock is behind": {noticeVersion{8, 90}, true},
		"from a broker that lost its disk":    {noticeVersion{1, 110}, true},
	} {
		if c.read.follows(baseline) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
