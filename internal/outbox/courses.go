package outbox

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/perf"
)

const countedFormat = "tacho.outbox-counted/1"

// noteCourses tells what has changed of one person's completions. person is the digest of their id.
func (w *watcher) noteCourses(ctx context.Context, person string) error {
	courses, err := w.files.blobs().List(w.files.path("people", person))
	if err != nil {
		return err
	}
	for _, course := range coursesOf(w.roster, w.people[person]) {
		courses = append(courses, digest(course.ID))
	}
	for _, course := range sortedSet(courses) {
		if err := w.noteCompletion(ctx, topic{Person: person, Course: course}); err != nil {
			return err
		}
	}
	return nil
}

// coursesOf returns the courses of a person's classes.
func coursesOf(people *roster.Roster, person roster.Person) []roster.Course {
	var courses []roster.Course
	for _, id := range person.Classes {
		class, _ := people.Class(id)
		if course, found := people.Course(class.Course); found {
			courses = append(courses, course)
		}
	}
	return courses
}

// noteCompletion brings a completion's ledger in line with the person's drives.
func (w *watcher) noteCompletion(ctx context.Context, t topic) error {
	for ctx.Err() == nil {
		last, err := w.files.lastEntry(t)
		if err != nil {
			return err
		}
		if err := w.followRoster(); err != nil {
			return err
		}
		person, isListed := w.people[t.Person]
		if !isListed {
			return w.voidIfMerged(t, last)
		}
		course, found := w.courseToJudge(person, t, last)
		if !found {
			return nil
		}
		kept, err := w.passesBeyondDoubt(last.Passes)
		if err != nil {
			return err
		}
		doneBy, passes, err := w.judge(ctx, person, course, last.Passes, kept)
		if err != nil {
			return err
		}
		who := learner{person: person}
		next := entry{ID: last.ID, Stands: true, Owner: ownerOf(who), Lessons: course.Lessons, Passes: passes}
		// With a pass that the catalog lacks, the completion could not be told again under a new email.
		isMisaddressed := !w.isSameOwner(last.Owner, next.Owner) && len(kept) == 0

		switch {
		case last.Stands && (doneBy == nil || isMisaddressed):
			err = w.void(t, last, "Completion of "+course.Name+" voided")
		case doneBy == nil, last.Stands && slices.Equal(last.Passes, passes):
			return nil
		case last.n == 0 && w.earlier.holdsBack(completionMark(course, doneBy), doneBy.StartedAt):
			return nil
		default:
			err = w.restOn(t, last, next, event{learner: who, course: &courseResult{course, doneBy.StartedAt}})
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// courseToJudge returns a topic's course. A person who has moved on from a course that they
// completed is still judged by the lessons that it had then.
func (w *watcher) courseToJudge(person roster.Person, t topic, last entry) (roster.Course, bool) {
	course, exists := w.courses[t.Course]
	if slices.ContainsFunc(coursesOf(w.roster, person), func(c roster.Course) bool { return c.ID == course.ID }) {
		return course, true
	}
	course.Lessons = last.Lessons
	return course, exists && last.n > 0
}

// restOn notes which drives a completion rests on, and tells of it unless it stands already.
func (w *watcher) restOn(t topic, last, next entry, e event) error {
	// A drive that is given to somebody else must still lead to this person.
	for _, p := range next.Passes {
		if err := w.markCounted(p.Session, t.Person); err != nil {
			return err
		}
	}
	if last.Stands {
		next.Owner = last.Owner
		return w.files.addEntry(t, last, next)
	}
	return w.tell(t, last, next, e, "Completion of "+e.course.course.Name)
}

func (w *watcher) markCounted(id, person string) error {
	purged, err := w.files.store.Purged(id)
	if err != nil || purged {
		return err
	}
	content := map[string]string{"format": countedFormat}
	return w.files.blobs().SaveJSON(w.files.sessionPath(id, "people", person), content, blob.Replace)
}

// judge returns the drive that finished a course, or nil, and the passes that it took.
// told has the passes of the completion that stands, and kept has those that count whatever the catalog says.
//
// The catalog may not have heard yet what another ingester has done. So it reads again
// each drive that the answer rests on, and two ingesters never undo each other's messages.
func (w *watcher) judge(
	ctx context.Context, person roster.Person, course roster.Course, told []pass, kept []roster.Attempt,
) (doneBy *roster.Attempt, passes []pass, err error) {
	fresh := map[string]bool{}
	for doubted := told; ; doubted = passes {
		for _, p := range doubted {
			fresh[p.Session] = true
			w.catalog.Changed(p.Session)
		}
		attempts, err := w.attempts(ctx, catalog.Filter{People: []string{person.ID}})
		if err != nil {
			return nil, nil, err
		}
		others := slices.DeleteFunc(attempts[person.ID], func(a roster.Attempt) bool {
			return slices.ContainsFunc(kept, func(k roster.Attempt) bool { return k.SessionID == a.SessionID })
		})
		doneBy, passes = passesOf(course, slices.Concat(kept, others))
		if !slices.ContainsFunc(passes, func(p pass) bool { return !fresh[p.Session] }) {
			return doneBy, passes, nil
		}
	}
}

// attempts fails where the catalog would answer from rows that it could not bring up to date.
func (w *watcher) attempts(ctx context.Context, f catalog.Filter) (map[string][]roster.Attempt, error) {
	if err := w.catalog.Flush(ctx); err != nil {
		return nil, err
	}
	return w.catalog.Attempts(ctx, f)
}

// passesBeyondDoubt returns those of some passes that count although the catalog has no
// verdict for them. Neither a purge nor a drive that is resumed says that a pass was wrong.
func (w *watcher) passesBeyondDoubt(told []pass) ([]roster.Attempt, error) {
	var kept []roster.Attempt
	for _, p := range told {
		summary, err := w.archive.Summary(p.Session)
		if err != nil {
			return nil, err
		}
		if summary == nil || summary.Performance == nil {
			kept = append(kept, roster.Attempt{SessionID: p.Session, Scenario: p.Scenario, Verdict: perf.Passed})
		}
	}
	return kept, nil
}

// passesOf returns the drive that finished a course and the passes that it took, or neither.
func passesOf(course roster.Course, attempts []roster.Attempt) (*roster.Attempt, []pass) {
	doneBy := course.Progress(attempts).DoneBy
	if doneBy == nil {
		return nil, nil
	}
	counted := make([]int, len(course.Lessons))
	var passes []pass
	for _, attempt := range attempts {
		i := course.LessonOf(attempt.Scenario)
		if attempt.Verdict == perf.Passed && i >= 0 && counted[i] < course.Lessons[i].Passes {
			counted[i]++
			passes = append(passes, pass{Session: attempt.SessionID, Scenario: attempt.Scenario})
		}
	}
	return doneBy, passes
}

// voidIfMerged is for a person who has left the roster. Their completion stands, unless one
// of its drives is now somebody else's.
func (w *watcher) voidIfMerged(t topic, last entry) error {
	for _, p := range last.Passes {
		summary, err := w.archive.Summary(p.Session)
		if err != nil {
			return err
		}
		if summary == nil {
			continue
		}
		if _, isTaken := w.roster.Resolve(summary.Session.Driver); isTaken {
			w.mark(subject{person: t.Person}) // Another process may add the next entry first.
			return w.void(t, last, "Completion voided")
		}
	}
	return nil
}

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}
