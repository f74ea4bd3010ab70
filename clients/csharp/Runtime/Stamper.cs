using System;

namespace Tacho
{
    // Chooses the ticks that get a timestamp, so that straight lines between those follow the simulator's clock.
    internal sealed class Stamper
    {
        private const double LeastWait = 0.02;
        private const double LongestWait = 1;
        private const double MostSlip = 0.025;

        private double previousTime;
        private double previousWall;
        private double stampedTime;
        private double stampedWall;

        internal bool Started { get; private set; }

        // Takes a tick. Writes a whole line for the tick before it if that needs one, and returns whether this one does.
        internal bool Tick(double time, double wall, Draft lines)
        {
            if (Started && time <= previousTime)
            {
                return false;
            }

            // The steps of one frame, or of a simulator that outruns real time, are too close for a video to show.
            double waited = Math.Abs(wall - stampedWall);
            bool slipped = Started && waited >= LeastWait
                && (HasSlipped(previousTime, previousWall) || HasSlipped(time, wall));
            if (slipped)
            {
                StampPrevious(lines);
            }
            bool stamp = !Started || slipped || waited >= LongestWait;
            if (stamp)
            {
                stampedTime = time;
                stampedWall = wall;
            }
            previousTime = time;
            previousWall = wall;
            Started = true;
            return stamp;
        }

        // Writes a whole line for the latest tick, unless that has its timestamp.
        internal void StampPrevious(Draft lines)
        {
            if (previousTime > stampedTime)
            {
                lines.Raw("{\"time\":").Number(previousTime).Member("timestamp", previousWall).Raw("}\n");
                stampedTime = previousTime;
                stampedWall = previousWall;
            }
        }

        private bool HasSlipped(double time, double wall)
        {
            return Math.Abs(wall - stampedWall - (time - stampedTime)) > MostSlip;
        }
    }
}
