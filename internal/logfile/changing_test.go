package logfile_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// changingFile has one text for some readings from its start, and then another.
// With no other, it cannot be read.
type changingFile struct {
	text, later string
	readings    int
}

func (f *changingFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset == 0 {
		f.readings--
	}
	switch {
	case f.readings >= 0:
		return strings.NewReader(f.text).ReadAt(p, offset)
	case f.later == "":
		return 0, errors.New("the disk is gone")
	}
	return strings.NewReader(f.later).ReadAt(p, offset)
}

func TestAFileThatChangesBetweenReadingsIsNoPanic(t *testing.T) {
	for _, text := range []string{
		"time,brake,speed\n0,0,5\n1,0,6\n",
		"time,brake,Velocity\n0,0,150\n1,0,160\n",
		"time,brake,speed\n0,50,5\n1,60,6\n",
		"brake,gear,speed\n0,1,5\n0,1,6\n",
		"time,speed,speed\n0,1,5\n1,1,6\n",
		"time,gear,speed\n0,D,5\n1,D,6\n",
		"SECONDS;PID;VALUE\n0;Vehicle speed;5\n1;Vehicle speed;6\n",
	} {
		for _, later := range []string{"", "a\n1\n"} {
			for readings := 0; ; readings++ {
				file := &changingFile{text: text, later: later, readings: readings}
				drive, err := logfile.Check(t.Context(), io.NewSectionReader(file, 0, int64(len(text))), logfile.Options{Name: "a"})
				if err == nil && drive.Rows != 2 {
					t.Errorf("%q, changed after %d readings, has %d rows", text, readings, drive.Rows)
				}
				if file.readings >= 0 {
					break
				}
			}
		}
	}
}
