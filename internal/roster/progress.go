package roster

import (
	"slices"
	"time"
)

// Attempt is a drive of a lesson's scenario that has ended, and is not deleted.
type Attempt struct {
	SessionID string
	Scenario  string
	StartedAt time.Time
	// Verdict is "passed", "failed" or empty.
	Verdict string
	Score   *float64
}

// LessonProgress is how far one person is with one lesson.
type LessonProgress struct {
	Lesson
	Attempts int
	// Passed counts the attempts that passed. The lesson's Passes are how many must.
	Passed    int
	BestScore *float64
	// Spellings has each way in which the attempts spell the scenario.
	Spellings []string
	// DoneBy is the drive that gave the last pass that the lesson needs, or nil.
	DoneBy *Attempt
}

// Progress is how far one person is with a course.
type Progress struct {
	Lessons []LessonProgress
	// DoneBy is the drive that finished the course, or nil.
	DoneBy *Attempt
}

// Progress works that out from one person's attempts, oldest first. Those of other scenarios are passed over.
func (c Course) Progress(attempts []Attempt) Progress {
	var progress Progress
	for _, lesson := range c.Lessons {
		progress.Lessons = append(progress.Lessons, LessonProgress{Lesson: lesson})
	}
	done := 0
	places := map[string]int{} // by scenario, since a key takes time to make
	for _, attempt := range attempts {
		i, known := places[attempt.Scenario]
		if !known {
			i = c.LessonOf(attempt.Scenario)
			places[attempt.Scenario] = i
		}
		if i < 0 || !progress.Lessons[i].add(attempt) {
			continue
		}
		if done++; done == len(c.Lessons) {
			progress.DoneBy = &attempt
		}
	}
	return progress
}

// LessonOf returns the place of the lesson that a scenario counts for, or -1. As with
// drivers, letter case, spaces and Unicode form do not matter.
func (c Course) LessonOf(scenario string) int {
	if i := slices.IndexFunc(c.Lessons, func(l Lesson) bool { return l.Scenario == scenario }); i >= 0 {
		return i
	}
	key := Key(scenario)
	return slices.IndexFunc(c.Lessons, func(l Lesson) bool { return Key(l.Scenario) == key })
}

// add counts an attempt, and reports whether it is the one that finishes the lesson.
func (l *LessonProgress) add(attempt Attempt) bool {
	l.Attempts++
	if !slices.Contains(l.Spellings, attempt.Scenario) {
		l.Spellings = append(l.Spellings, attempt.Scenario)
	}
	if attempt.Score != nil && (l.BestScore == nil || *attempt.Score > *l.BestScore) {
		l.BestScore = attempt.Score
	}
	if attempt.Verdict != "passed" {
		return false
	}
	l.Passed++
	if l.Passed != l.Passes {
		return false
	}
	l.DoneBy = &attempt
	return true
}
