package perf

// This file finds the faults that the simulator itself has marked, and says which marks do not count.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// These are the kinds of mark that have a meaning here.
const (
	markStart      = "start"
	markFinish     = "finish"
	markHazard     = "hazard"
	markJunction   = "junction"
	markLaneChange = "lane_change"
)

// groupMarks groups the marks by kind, so that no check has to look at them all.
func (a *analysis) groupMarks() {
	a.marksByKind = map[string][]tacho.Mark{markHazard: nil, markJunction: nil, markLaneChange: nil, tacho.MarkDoubtful: nil}
	faultOf := a.faultKinds()
	for _, mark := range a.drive.Marks {
		_, wanted := a.marksByKind[mark.Kind]
		if !wanted {
			mark.Kind, wanted = faultOf(mark.Kind)
		}
		if wanted {
			a.marksByKind[mark.Kind] = append(a.marksByKind[mark.Kind], mark)
		}
	}
	// They should be in order of time already, and the searches depend on that.
	for _, marks := range a.marksByKind {
		slices.SortStableFunc(marks, func(x, y tacho.Mark) int { return cmp.Compare(x.T, y.T) })
	}
}

// faultKinds returns a function that gives the fault that a kind of mark is. A simulator
// that sends "RedLight" or "red light" means red_light.
func (a *analysis) faultKinds() func(kind string) (fault string, isFault bool) {
	byLetters := map[string]string{}
	for _, kind := range slices.Sorted(maps.Keys(a.rules.Marks)) {
		byLetters[lettersOf(kind)] = kind
	}
	return func(kind string) (string, bool) {
		if _, isFault := a.rules.Marks[kind]; isFault || a.drive.Lenient {
			return kind, isFault
		}
		fault, isFault := byLetters[lettersOf(kind)]
		return fault, isFault
	}
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

func lettersOf(kind string) string { return withoutSeparators.Replace(strings.ToLower(kind)) }

// marks returns the marks of one kind within the window.
func (a *analysis) marks(kind string) []tacho.Mark { return marksWithin(a.marksByKind[kind], a.window) }

// marksWithin returns the part of a list, which is in order of time, that a span holds.
func marksWithin(marks []tacho.Mark, w span) []tacho.Mark {
	return itemsWithin(marks, w, func(m tacho.Mark) span { return span{m.T, m.T} })
}

// judged returns the time from the start to the finish. Unlike the window, that reaches past
// the first and the last sample, since a simulator may stop sampling at a collision.
func (a *analysis) judged() span {
	judged := a.kept()
	a.narrowToMarks(&judged)
	return judged
}

// checkMarks reports the faults that the simulator itself has marked.
// Their absence says something only if the simulator would have sent them.
func (a *analysis) checkMarks() {
	reported, whyNot := a.reportedMarks()
	judged := a.judged()
	if a.drive.Lenient {
		judged = a.window
	}
	for _, kind := range slices.Sorted(maps.Keys(a.rules.Marks)) {
		var found []finding
		for _, mark := range marksWithin(a.marksByKind[kind], judged) {
			found = append(found, finding{span: span{mark.T, mark.T}, detail: describeMark(mark)})
		}
		switch {
		case a.rules.Marks[kind] == severityOff:
			a.reportCheck(kind, nil)
			continue
		case reported(kind):
			// The kind may have the name of a measure that is unavailable, and is checked all the same.
			a.report.Checked = append(a.report.Checked, kind)
		default:
			a.unavailable(whyNot, kind)
		}
		a.addFaults(kind, found)
	}
}

// reportedMarks returns a test of whether the simulator sends a kind of mark when it
// happens, and the reason to give for a kind that it does not.
func (a *analysis) reportedMarks() (reported func(kind string) bool, whyNot string) {
	if kinds := a.drive.Session.Reports; kinds != nil {
		return func(kind string) bool { return slices.Contains(kinds, kind) }, "the simulator does not list it in its reports"
	}
	sendsMarks := slices.ContainsFunc(a.drive.Marks, func(m tacho.Mark) bool { return !m.IsAboutRecording() })
	if a.drive.SendsMarks != nil {
		sendsMarks = *a.drive.SendsMarks
	}
	return func(string) bool { return sendsMarks }, "the simulator sent no mark, and does not say which it reports"
}

var markSentences = map[string]string{
	"collision": "You had a collision",
	"red_light": "You went through a red light",
	"wrong_way": "You drove the wrong way",
	"stop_sign": "You did not stop at a stop sign",
	"off_road":  "You left the road",
}

func describeMark(mark tacho.Mark) string {
	sentence, known := markSentences[mark.Kind]
	if !known {
		sentence = "The simulator reported: " + strings.ReplaceAll(mark.Kind, "_", " ")
	}
	return withLabel(sentence, mark.Label) + "."
}

// maxIdleSentences is how many marks that do not count get a sentence each.
const maxIdleSentences = 10

// collisionWords are kinds of mark that are no fault, though their sender may think so.
var collisionWords = []string{"crash", "crashed", "collided", "accident"}

// describeIdleMarks says in the report which marks a reader would expect to count, and do not.
func (a *analysis) describeIdleMarks() {
	if a.drive.Lenient {
		return
	}
	kept, judged := a.kept(), a.judged()
	faultOf := a.faultKinds()
	idle := 0
	for _, mark := range a.drive.Marks {
		fault, isFault := faultOf(mark.Kind)
		var why string
		switch {
		case !kept.holds(mark.T), isFault && a.rules.Marks[fault] == severityOff:
			continue
		case isFault && mark.T < judged.from:
			why = "it is before the start"
		case (isFault || mark.Kind == markStart) && mark.T > judged.to:
			why = "it is after the last finish"
		case !isFault && slices.Contains(collisionWords, strings.ToLower(mark.Kind)):
			why = `only "collision" is a fault, unless the rules list another kind`
		default:
			continue
		}
		idle++
		if idle <= maxIdleSentences {
			sentence := fmt.Sprintf("At %s: The mark %q does not count, since %s.", hint.Clock(mark.T.Seconds()), mark.Kind, why)
			a.report.LeftOut = append(a.report.LeftOut, sentence)
		}
	}
	if more := idle - maxIdleSentences; more > 0 {
		a.report.LeftOut = append(a.report.LeftOut, hint.Count(more, "more mark does", "more marks do")+" not count.")
	}
}
