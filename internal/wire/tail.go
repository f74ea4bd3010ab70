package wire

import (
	"fmt"
	"strconv"
	"strings"
)

// A drive's tail is what its sampler has recorded since the last batch. Nothing of it
// travels until somebody watches the drive. An ingester then asks for it a few times a
// second, and the sampler answers each time with what is new. All of this is best
// effort, and none of it is stored.

// Each of these is followed by a session's id.
const (
	// AskSubjectPrefix is where an ingester asks for a tail. The body is a Place.
	AskSubjectPrefix = "tacho.tail.ask."
	// PartSubjectPrefix is where a sampler answers with a Part.
	PartSubjectPrefix = "tacho.tail.part."
	// EditedSubjectPrefix is where an ingester tells the others of an edit to a drive
	// that has no batch yet, and so no notice.
	EditedSubjectPrefix = "tacho.tail.edited."
)

// TailSubjectPrefix begins all of those.
const TailSubjectPrefix = "tacho.tail."

const (
	driveHeader = "Tacho-Drive"
	fromHeader  = "Tacho-From"
	nextHeader  = "Tacho-Next"
)

// Place is a point in what a sampler has recorded. The zero value is the drive's start.
type Place struct {
	// Seq is the number of a batch.
	Seq int
	// Count is how much of that batch comes before the place, in a unit of the sampler's choosing.
	Count int
}

// String returns a place as it travels, such as "3.120".
func (p Place) String() string { return fmt.Sprintf("%d.%d", p.Seq, p.Count) }

// ParsePlace reads what String wrote.
func ParsePlace(text string) (Place, error) {
	const bits = 31
	seqText, countText, _ := strings.Cut(text, ".")
	seq, seqErr := strconv.ParseUint(seqText, 10, bits)
	count, countErr := strconv.ParseUint(countText, 10, bits)
	if seqErr != nil || countErr != nil {
		return Place{}, fmt.Errorf("%.40q is not a place such as 3.120", text)
	}
	return Place{Seq: int(seq), Count: int(count)}, nil
}

// Part is a sampler's answer to an ask.
type Part struct {
	// Drive is the drive's token.
	Drive string
	// From is the place that was asked for, and Next is the one to ask for after this.
	From, Next Place
	// Message is a batch with all that lies between the two. It has no body if there is
	// nothing new, or if the sampler has let go of what lies between them.
	Message Message
}

// Header returns the NATS headers of a part.
func (p Part) Header() map[string][]string {
	header := p.Message.Header()
	header[driveHeader] = []string{p.Drive}
	header[fromHeader] = []string{p.From.String()}
	header[nextHeader] = []string{p.Next.String()}
	return header
}

// ParsePart reads a part from its NATS headers. It does not decode the body.
func ParsePart(header map[string][]string, body []byte) (Part, error) {
	value := func(name string) string { return strings.Join(header[name], ",") }
	message, err := Parse(header, body)
	if err != nil {
		return Part{}, err
	}
	from, err := ParsePlace(value(fromHeader))
	if err != nil {
		return Part{}, fmt.Errorf("%s: %w", fromHeader, err)
	}
	next, err := ParsePlace(value(nextHeader))
	if err != nil {
		return Part{}, fmt.Errorf("%s: %w", nextHeader, err)
	}
	return Part{Drive: value(driveHeader), From: from, Next: next, Message: message}, nil
}
