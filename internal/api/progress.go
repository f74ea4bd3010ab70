package api

import (
	"context"
	"io"
	"time"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// GetProgress is the operation that says who has finished.
var GetProgress = declare(Operation[ProgressRequest, ClassProgress]{
	id:         "getProgress",
	route:      "GET /classes/{id}/progress",
	summary:    "How far each person in a class is with its course",
	right:      access.View,
	mediaTypes: []string{"text/csv"},
	find:       findInHandler,
	handler:    (*Server).getProgress,
})

// ProgressRequest names a class.
type ProgressRequest struct {
	ID string `path:"id"`
	TableFormat
	Spreadsheet bool `query:"spreadsheet,bare" doc:"With CSV: begin with the byte order mark that Excel needs, and add the column email"`
}

// ClassProgress has an item for each person in a class, in order of name.
type ClassProgress struct {
	Items []PersonProgress `json:"items"`

	csv *Download
}

func (p ClassProgress) asCSV() *Download { return p.csv }

// PersonProgress is how far one person is with a course.
type PersonProgress struct {
	Person      string           `json:"person" doc:"Their id"`
	Name        string           `json:"name"`
	Complete    bool             `json:"complete"`
	CompletedAt *time.Time       `json:"completed_at" doc:"The start of the drive that finished the course"`
	Lessons     []LessonProgress `json:"lessons"`
}

// LessonProgress is how far one person is with one lesson.
type LessonProgress struct {
	Scenario     string   `json:"scenario"`
	Attempts     int      `json:"attempts" doc:"Drives that have ended, and are not deleted"`
	Passes       int      `json:"passes" doc:"Attempts that passed"`
	PassesNeeded int      `json:"passes_needed"`
	BestScore    *float64 `json:"best_score"`
	Complete     bool     `json:"complete"`

	spellings []string
}

// Scenarios returns the texts by which to filter for the lesson's drives.
func (l LessonProgress) Scenarios() []string {
	if len(l.spellings) == 0 {
		return []string{l.Scenario}
	}
	return l.spellings
}

// ProgressOf returns how far a person is with a course, from their attempts.
func ProgressOf(person roster.Person, course roster.Course, attempts []roster.Attempt) PersonProgress {
	progress := course.Progress(attempts)
	item := PersonProgress{Person: person.ID, Name: person.Name, Lessons: []LessonProgress{}}
	if progress.DoneBy != nil {
		item.Complete = true
		item.CompletedAt = &progress.DoneBy.StartedAt
	}
	for _, lesson := range progress.Lessons {
		item.Lessons = append(item.Lessons, LessonProgress{
			Scenario:     lesson.Scenario,
			Attempts:     lesson.Attempts,
			Passes:       lesson.Passed,
			PassesNeeded: lesson.Passes,
			BestScore:    lesson.BestScore,
			Complete:     lesson.DoneBy != nil,
			spellings:    lesson.Spellings,
		})
	}
	return item
}

// ProgressIn returns the progress of those in a class whom a roster has. In a class with no course, nobody has finished.
func (s *Server) ProgressIn(ctx context.Context, visible *roster.Roster, class roster.Class) ([]PersonProgress, error) {
	attempts, err := s.Catalog.Attempts(ctx, catalog.Filter{Classes: []string{class.ID}})
	if err != nil {
		return nil, err
	}
	course, _ := visible.Course(class.Course)
	progressOf := func(person roster.Person) PersonProgress { return ProgressOf(person, course, attempts[person.ID]) }
	return convertAll(visible.Members(class.ID), progressOf), nil
}

func (s *Server) getProgress(ctx context.Context, in ProgressRequest) (ClassProgress, error) {
	visible, err := s.VisibleRoster(ctx)
	if err != nil {
		return ClassProgress{}, err
	}
	class, err := FindClass(visible, in.ID)
	if err != nil {
		return ClassProgress{}, err
	}
	asCSV, err := in.wantsCSV()
	if err != nil {
		return ClassProgress{}, err
	}
	if in.Spreadsheet && !asCSV {
		return ClassProgress{}, badRequest("spreadsheet needs format=csv")
	}
	items, err := s.ProgressIn(ctx, visible, class)
	if err != nil || !asCSV {
		return ClassProgress{Items: items}, err
	}
	course, _ := visible.Course(class.Course)
	rows := convertAll(items, func(item PersonProgress) catalog.Row {
		person, _ := visible.Person(item.Person)
		row := item.row(s.Catalog.Zone())
		row["email"] = person.Email
		return row
	})
	write := func(w io.Writer) error {
		if in.Spreadsheet {
			if _, err := io.WriteString(w, byteOrderMark); err != nil {
				return err
			}
		}
		return newCSVTable(w, progressColumns(course, in.Spreadsheet)).write(rows)
	}
	return ClassProgress{csv: &Download{mediaType: csvType, fileName: "progress-" + class.ID + ".csv", write: write}}, nil
}

// byteOrderMark tells Excel that a file is UTF-8.
const byteOrderMark = "\ufeff"

// progressColumns are those of a table with a row for each person, and three columns for each lesson.
func progressColumns(course roster.Course, withEmail bool) []catalog.Column {
	names := []string{"person", "name"}
	if withEmail {
		names = append(names, "email")
	}
	names = append(names, "complete", "completed_day", "lessons_complete")
	for _, lesson := range course.Lessons {
		names = append(names, lesson.Scenario+": attempts", lesson.Scenario+": passes", lesson.Scenario+": best_score")
	}
	return convertAll(names, func(name string) catalog.Column { return catalog.Column{Name: name} })
}

// LessonsComplete counts the lessons that have all their passes.
func (p PersonProgress) LessonsComplete() int {
	count := 0
	for _, lesson := range p.Lessons {
		if lesson.Complete {
			count++
		}
	}
	return count
}

func (p PersonProgress) row(zone *time.Location) catalog.Row {
	row := catalog.Row{"person": p.Person, "name": p.Name, "complete": p.Complete, "lessons_complete": p.LessonsComplete()}
	if p.Complete {
		row["completed_day"] = p.CompletedAt.In(zone).Format(time.DateOnly)
	}
	for _, lesson := range p.Lessons {
		row[lesson.Scenario+": attempts"] = lesson.Attempts
		row[lesson.Scenario+": passes"] = lesson.Passes
		if lesson.BestScore != nil {
			row[lesson.Scenario+": best_score"] = *lesson.BestScore
		}
	}
	return row
}
