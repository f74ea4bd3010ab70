package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// report writes Markdown.
type report struct{ out io.Writer }

func (r report) say(format string, args ...any) { fmt.Fprintf(r.out, format+"\n\n", args...) }

// table is a head and then rows.
type table [][]string

func newTable(head ...string) *table { return &table{head} }

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (r report) show(t *table) {
	for i, cells := range *t {
		fmt.Fprintf(r.out, "| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Fprintf(r.out, "|%s\n", strings.Repeat("---|", len(cells)))
		}
	}
	fmt.Fprintln(r.out)
}

// verdict puts met or MISSED beside a target.
func verdict(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return target + ": MISSED"
}

// verdictAt is verdict for a target that is set at one size.
func verdictAt(fullSize bool, target string, met bool) string {
	if fullSize {
		return verdict(target, met)
	}
	return verdict(target, met) + " (not at full size)"
}

// series holds a figure for each round.
type series []float64

func (s *series) add(v float64) { *s = append(*s, v) }

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s series) mean() (mean float64) {
	for _, v := range s {
		mean += v / float64(len(s))
	}
	return mean
}

// times returns each figure multiplied by a factor.
func (s series) times(factor float64) (scaled series) {
	for _, v := range s {
		scaled.add(v * factor)
	}
	return scaled
}

// over returns the ratio in each round.
func (s series) over(other series) (ratios series) {
	for i, v := range s {
		ratios.add(v / other[i])
	}
	return ratios
}

// in returns the median with its unit, and the spread.
func (s series) in(unit string) string {
	if len(s) == 1 {
		return figure(s[0]) + unit
	}
	return fmt.Sprintf("%s%s (%s to %s)", figure(s.median()), unit, figure(slices.Min(s)), figure(slices.Max(s)))
}

// figure gives three significant digits, or all of a larger whole number.
func figure(v float64) string {
	if v >= 100 {
		return count(int(v + 0.5))
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func ratio(a, b int) string { return figure(float64(a)/float64(b)) + "×" }
