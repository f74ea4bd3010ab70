// Command simulated-study writes the files of a small driving study, as a Unity simulator and
// an eye tracker would, with the profiles and the study file that Tacho reads them by.
// docs/analysis.md goes through them.
//
// Nobody drove. Every number is simulated, and the effects of the traffic are made up.
package main

import (
	"embed"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"
)

//go:embed *.yaml
var settings embed.FS

const participants = 6

func main() {
	if err := writeStudy(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Wrote the simulated drives of %d participants to logs, and drive.yaml, gaze.yaml and study.yaml.\n", participants)
}

// writeStudy writes into the working folder. It replaces no file.
func writeStudy() error {
	if _, err := os.Stat("logs"); err == nil {
		return fmt.Errorf("logs: %w: run this in an empty folder", fs.ErrExist)
	}
	if err := os.CopyFS(".", settings); err != nil {
		return err
	}
	for number := 1; number <= participants; number++ {
		if err := writeParticipant(number); err != nil {
			return err
		}
	}
	return nil
}

// writeParticipant writes a drive in each kind of traffic, and one file of the eye tracker for both.
func writeParticipant(number int) error {
	p := newParticipant(number)
	began := time.Date(2026, 1, 5, 8+number, 0, 0, 0, time.UTC)
	files := map[string][]byte{}
	gaze := []byte("timestamp,azimuth,target\n")
	for i, traffic := range conditions {
		start := began.Add(time.Duration(i) * 5 * time.Minute)
		files["motorway_"+traffic.name+".txt"] = p.drive(start, traffic)
		gaze = p.appendGaze(gaze, start, traffic)
	}
	files["gaze.csv"] = gaze

	folder := filepath.Join("logs", fmt.Sprintf("Participant_%d", number))
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
