package journal

import "reflect"

// Redacted returns the edit with the prose that people have typed passed through redact: its
// author, the session's name, a note, a fault's detail and the reason for a dismissal. No
// measure, score or verdict depends on those. The edit itself stays as it is.
func (e Edit) Redacted(redact func(text string) string) (redacted Edit, changed bool) {
	original := e
	e.Author = redact(e.Author)
	if e.Name != nil {
		e.Name = new(redact(*e.Name))
	}
	if e.Note != nil {
		e.Note = new(*e.Note)
		e.Note.Text = redact(e.Note.Text)
	}
	if e.AddFault != nil {
		e.AddFault = new(*e.AddFault)
		e.AddFault.Detail = redact(e.AddFault.Detail)
	}
	if e.DismissFault != nil {
		e.DismissFault = new(*e.DismissFault)
		e.DismissFault.Reason = redact(e.DismissFault.Reason)
	}
	return e, !reflect.DeepEqual(e, original)
}
