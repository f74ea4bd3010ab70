package ingest

import (
	"fmt"
	"math"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// quality counts what is odd about one channel's samples.
type quality struct {
	name   string
	lo, hi float64
	maxGap tacho.Micros

	samples, gaps, repeats, bursts, outside int
	longestGap, last, step                  tacho.Micros
}

func newQuality(ch tacho.Channel, maxGap tacho.Micros) quality {
	lo, hi := ch.Range()
	return quality{name: ch.Name, lo: lo, hi: hi, maxGap: maxGap}
}

func (q *quality) add(times []tacho.Micros, values []float64) {
	for i, v := range values {
		if math.IsNaN(v) {
			continue
		}
		if v < q.lo || v > q.hi {
			q.outside++
		}
		switch step := times[i] - q.last; {
		case q.samples == 0:
		case step > q.maxGap:
			q.gaps, q.longestGap, q.step = q.gaps+1, max(q.longestGap, step), 0
		case step == 0:
			q.repeats++
		default:
			if 8*step < q.step {
				q.bursts++
			}
			q.step = step
		}
		q.samples, q.last = q.samples+1, times[i]
	}
}

// warnings returns a sentence for each oddity, with the channels that share it.
func warnings(all []quality) []string {
	var order []string
	channels := map[string][]string{}
	note := func(q quality, applies bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); applies {
			if channels[text] == nil {
				order = append(order, text)
			}
			channels[text] = append(channels[text], q.name)
		}
	}
	for _, q := range all {
		note(q, q.gaps > 0, "%s with no samples, of up to %.1f s", plural(q.gaps, "gap", "gaps"), q.longestGap.Seconds())
		note(q, q.repeats > 0, "%s, kept a microsecond apart", plural(q.repeats, "repeated timestamp", "repeated timestamps"))
		note(q, q.bursts > 10 && 20*q.bursts > q.samples, "An uneven clock, with samples in bursts, which can distort rates of change")
		note(q, q.outside > 0, "%s outside the channel's range", plural(q.outside, "sample", "samples"))
	}
	for i, text := range order {
		where := strings.Join(channels[text], ", ")
		if len(all) > 1 && len(channels[text]) == len(all) {
			where = "every channel"
		}
		order[i] = text + " (" + where + ")."
	}
	return order
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
