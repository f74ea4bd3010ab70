package archive_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func seatTrainee(t *testing.T, in *rig.Ingester, id string) {
	_, err := in.Roster().Update("", func(*roster.Roster) (roster.Change, error) {
		return roster.Change{People: []roster.Person{{ID: id, Name: "Trainee " + id}}}, nil
	})
	testkit.Check(t, err)
	testkit.Check(t, in.Roster().Seat("bay-1", id, time.UTC))
}

// driveAtBay returns the two batches of a drive that starts now.
func driveAtBay(id, driver string) []*tacho.Batch {
	time.Sleep(time.Millisecond)
	defer time.Sleep(time.Millisecond)
	drive := testkit.Drive(id, 100, 1)
	drive.Session.Driver = driver
	drive.Session.Rig = "bay-1"
	drive.Session.StartedAt = time.Now().UTC().Truncate(time.Microsecond)
	return testkit.Cut(drive, testkit.Every(60))
}

func checkDriver(t *testing.T, in *rig.Ingester, id, driver string, edits int) {
	t.Helper()
	sealed, err := in.Store().ReadSession(id)
	testkit.Check(t, err)
	if sealed.Driver != driver || sealed.Inputs.Edits != edits {
		t.Errorf("%s is sealed with the driver %q and %d edits", id, sealed.Driver, sealed.Inputs.Edits)
	}
}

func TestASeatGivesADriveItsDriverOnce(t *testing.T) {
	idle, dir := rig.NewIdle(t), t.TempDir()
	ingesters := []*rig.Ingester{idle.InFolder(dir, disk.OS{}), idle.InFolder(dir, disk.OS{})}
	deliver := func(batches []*tacho.Batch) {
		var delivering sync.WaitGroup
		for i, batch := range batches {
			delivering.Go(func() { ingesters[i%2].Deliver(t, batch) })
		}
		delivering.Wait()
		ingesters[0].Deliver(t, batches[1])
	}
	early := driveAtBay("early", "")
	seatTrainee(t, ingesters[0], "1")
	late := driveAtBay("late", "")
	seatTrainee(t, ingesters[1], "2")

	deliver(early)
	checkDriver(t, ingesters[0], "early", "", 0)
	deliver(late)
	checkDriver(t, ingesters[0], "late", "Trainee 1", 1)
	deliver(driveAtBay("named", "guest"))
	checkDriver(t, ingesters[0], "named", "guest", 0)
	for i := range 5 {
		id := fmt.Sprint("race-", i)
		deliver(driveAtBay(id, ""))
		checkDriver(t, ingesters[0], id, "Trainee 2", 1)
	}
	if claim, err := ingesters[0].Store().ReadClaim("late"); err != nil || claim.Session.Driver != "" {
		t.Errorf("the sent header has the driver %q: %v", claim.Session.Driver, err)
	}
}

func TestASeatedDriveKeepsItsDriverThroughAPowerCutAtEveryWrite(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	for n, finished := 0, false; !finished; n++ {
		d := testkit.NewDisk(t)
		in := idle.InFolder(d.Dir, d)
		seatTrainee(t, in, "1")
		batches := driveAtBay("a", "")
		d.FailAfter(n)
		unacknowledged := slices.DeleteFunc(batches, func(b *tacho.Batch) bool { return in.Deliver(t, b) })
		finished = !d.Failed()
		after := idle.InFolder(d.AfterPowerCut(t, false), disk.OS{})
		for _, batch := range unacknowledged {
			after.Deliver(t, batch)
		}
		checkDriver(t, after, "a", "Trainee 1", 1)
	}
}
