using System;
using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;
using System.Globalization;
using System.IO;
using System.Threading;

namespace Tacho
{
    // A queue of lines, and the thread that writes them to a log and then waits for the agent's result.
    [SuppressMessage("Design", "CA1001", Justification = "The thread closes the file.")]
    internal sealed class LogWriter
    {
        private const double WriteEvery = 0.2;
        private const double SyncEvery = 1;
        private const double AliveEvery = 1;
        private const double ResultEvery = 0.05;
        private const double LongestEnd = 2;

        private readonly string path;
        private readonly string resultPath;
        private readonly string drive;
        private readonly int capacity;
        private readonly bool waitForRoom;
        private readonly Thread thread;

        // The gate guards these.
        private readonly object gate = new object();
        private Draft queue = new Draft();
        private Draft lastLines; // null until End
        private long lost;       // lines that were dropped, and that the log does not tell of yet
        private bool hurry;      // the thread should not wait for its next turn
        private bool failing;    // the last write or sync failed
        private bool endTried;   // a write has succeeded or failed since End
        private bool onDisk;     // the last line is synced
        private bool closing;
        private volatile string error;
        private volatile DriveResult result;

        // Once the thread runs, it alone uses these.
        private readonly FileStream file;
        private readonly Draft unwritten = new Draft();
        private Draft taken = new Draft();
        private long written; // where in the file `unwritten` starts

        // Creates the log, writes its first line, and starts the thread.
        internal LogWriter(string stem, string drive, Draft firstLine, DriveOptions options)
        {
            path = stem + ".jsonl";
            resultPath = stem + ".result.json";
            this.drive = drive;
            capacity = options.BufferBytes;
            waitForRoom = options.WaitForRoom;

            const int NoBuffer = 1;
            const FileShare LetTheAgentReadIt = FileShare.Read | FileShare.Delete;
            file = new FileStream(path, FileMode.CreateNew, FileAccess.Write, LetTheAgentReadIt, NoBuffer);
            unwritten.Expand(firstLine);
            string trouble = Try("remove", resultPath, () => File.Delete(resultPath)) ?? WriteOut();
            if (trouble != null)
            {
                Try("close", path, file.Dispose);
                File.Delete(path);
                throw new IOException(trouble);
            }
            thread = new Thread(Run) { Name = "Tacho", IsBackground = true };
            thread.Start();
        }

        internal string Error => error;

        internal DriveResult Result => result;

        private static double Now => (double)Stopwatch.GetTimestamp() / Stopwatch.Frequency;

        // Queues whole lines. Returns false if they were dropped, or if the disk is failing.
        internal bool Append(Draft lines)
        {
            lock (gate)
            {
                while (waitForRoom && lastLines == null && !failing && !Fits(lines) && queue.Length > 0)
                {
                    Hurry();
                    Monitor.Wait(gate);
                }
                if (lastLines != null)
                {
                    return NotRecording();
                }

                // Once a line is dropped, so are the rest until the queue is taken. That makes one hole, and not many.
                if (lost > 0 || !Fits(lines))
                {
                    if (lost == 0 && !failing)
                    {
                        error = "lines were dropped, since " + path + " is not written fast enough";
                    }
                    lost++;
                    return false;
                }
                queue.Append(lines);
                if (!hurry && queue.Length > capacity / 4)
                {
                    Hurry();
                }
                return !failing;
            }
        }

        // Queues the last lines, for which there is always room. Returns false if the drive had ended.
        internal bool End(Draft lines)
        {
            lock (gate)
            {
                if (lastLines != null)
                {
                    return false;
                }
                lastLines = lines;
                Hurry();
                return true;
            }
        }

        // Notes that a call came after the end, and returns false.
        internal bool NotRecording()
        {
            lock (gate)
            {
                error = error ?? "no drive is being recorded";
                return false;
            }
        }

        // Waits until the system has the last line, or the disk has refused it.
        internal bool AwaitEnd()
        {
            lock (gate)
            {
                WaitUntil(LongestEnd, () => endTried);
                if (!endTried && !failing)
                {
                    error = path + " is slow to write, and does not have the drive's end yet";
                }
                return endTried && !failing;
            }
        }

        internal DriveResult AwaitResult(double seconds)
        {
            lock (gate)
            {
                WaitUntil(seconds, () => result != null || closing);
                return result;
            }
        }

        // Stops the thread, after End. Returns whether the log is on the disk to its last line.
        internal bool Close()
        {
            lock (gate)
            {
                closing = true;
                Monitor.PulseAll(gate);
            }
            thread.Join();
            return onDisk;
        }

        // Returns what went wrong, or null. .NET reports a file that has grown too large as a wrong argument.
        private static string Try(string verb, string target, Action action)
        {
            try
            {
                action();
                return null;
            }
            catch (Exception e) when (e is IOException || e is UnauthorizedAccessException || e is ArgumentException)
            {
                return "cannot " + verb + " " + target + ": " + e.Message;
            }
        }

        private bool Fits(Draft lines) => lines.Length <= capacity - queue.Length;

        private void Hurry()
        {
            hurry = true;
            Monitor.PulseAll(gate);
        }

        private void WaitUntil(double seconds, Func<bool> done)
        {
            double deadline = Now + seconds;
            for (double left = seconds; left > 0 && !done(); left = deadline - Now)
            {
                Monitor.Wait(gate, (int)(Math.Min(left, 1) * 1000) + 1);
            }
        }

        private void Run()
        {
            WriteLog();
            for (bool done = !onDisk; !done;)
            {
                DriveResult found = null;
                if (File.Exists(resultPath))
                {
                    Try("read", resultPath, () => found = ReadResult());
                }
                lock (gate)
                {
                    result = found;
                    Monitor.PulseAll(gate);
                    WaitUntil(ResultEvery, () => closing || result != null);
                    done = closing || result != null;
                }
            }
        }

        private DriveResult ReadResult()
        {
            const FileShare LetTheAgentReplaceIt = FileShare.ReadWrite | FileShare.Delete;
            using (var stream = new FileStream(resultPath, FileMode.Open, FileAccess.Read, LetTheAgentReplaceIt))
            using (var reader = new StreamReader(stream))
            {
                return DriveResult.Parse(reader.ReadToEnd(), drive, written);
            }
        }

        // Runs until the last line is on the disk, or until Close finds the disk still failing.
        private void WriteLog()
        {
            double wroteAt = Now;
            double syncedAt = 0;
            bool hasEnd = false;
            for (bool lastTry = false; !onDisk && !lastTry;)
            {
                lastTry = AwaitWork();
                double now = Now;
                long before = written;

                // What the disk refused goes first. Until it has gone, new lines stay in the queue, which is bounded.
                string trouble = WriteOut();
                if (trouble == null && !hasEnd)
                {
                    hasEnd = TakeQueue();
                    if (unwritten.Length == 0 && now - wroteAt >= AliveEvery)
                    {
                        unwritten.Raw("{}\n");
                    }
                    trouble = WriteOut();
                }
                wroteAt = written > before ? now : wroteAt;
                Report(trouble, hasEnd);
                if (trouble == null && (hasEnd || now - syncedAt >= SyncEvery))
                {
                    trouble = Try("sync", path, () => file.Flush(flushToDisk: true));
                    Report(trouble, hasEnd);
                    syncedAt = trouble == null ? now : syncedAt;
                    onDisk = trouble == null && hasEnd;
                }
            }
            Try("close", path, file.Dispose);
        }

        // Returns whether Close has been called.
        private bool AwaitWork()
        {
            lock (gate)
            {
                WaitUntil(WriteEvery, () => closing || (hurry && !failing));
                return closing;
            }
        }

        // Moves the queue to `unwritten`. Returns whether the last line was in it.
        private bool TakeQueue()
        {
            bool hasEnd;
            lock (gate)
            {
                Draft full = queue;
                queue = taken;
                taken = full;
                if (lost > 0)
                {
                    taken.Raw("{\"mark\":\"tacho.lost:" + lost.ToString(CultureInfo.InvariantCulture) + " lines\"}\n");
                }
                hasEnd = lastLines != null;
                if (hasEnd)
                {
                    taken.Append(lastLines);
                }
                lost = 0;
                hurry = false;
                Monitor.PulseAll(gate);
            }
            unwritten.Expand(taken);
            taken.Clear();
            return hasEnd;
        }

        // Writes `unwritten`, or returns why not. A write that fails may have left part of it in the file.
        // The next one goes on from the file's end, so that no line is torn.
        private string WriteOut()
        {
            if (unwritten.Length == 0)
            {
                return null;
            }
            return Try("write", path, () =>
            {
                int done = (int)(file.Seek(0, SeekOrigin.End) - written);
                file.Write(unwritten.Bytes, done, unwritten.Length - done);
                file.Flush();
                written += unwritten.Length;
                unwritten.Clear();
            });
        }

        private void Report(string trouble, bool hasEnd)
        {
            lock (gate)
            {
                failing = trouble != null;
                error = trouble ?? error;
                endTried |= hasEnd || (failing && lastLines != null);
                Monitor.PulseAll(gate);
            }
        }
    }
}
