using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;

namespace Tacho
{
    /// <summary>
    /// Records one drive, by appending to a drive log that `tacho agent` follows. Any thread may call its methods.
    /// A method that returns false has met trouble, and <see cref="Error"/> says what. While the disk is full,
    /// recording returns false but keeps what fits in the buffer. A line that is dropped is marked on the session,
    /// which gets no pass. A wrong id or time is an <see cref="ArgumentException"/>.
    /// </summary>
    public sealed class Drive : IDisposable
    {
        private const string Interrupted = ",\"interrupted\":true";
        private static readonly DateTime UnixEpoch = new DateTime(1970, 1, 1, 0, 0, 0, DateTimeKind.Utc);

        private readonly LogWriter writer;

        // The gate guards these, and keeps the timestamps in the order of their lines.
        private readonly object gate = new object();
        private readonly Stamper stamper = new Stamper();
        private readonly Draft lines = new Draft();

        private Drive(DriveOptions options)
        {
            Id = string.IsNullOrEmpty(options.Id) ? Names.NewId() : Names.Id(options.Id);
            string token = Names.Random(20);
            Draft firstLine = FirstLine(options, Id, token);
            string folder = string.IsNullOrEmpty(options.Folder) ? Names.DefaultFolder() : options.Folder;
            try
            {
                Directory.CreateDirectory(folder);
                writer = new LogWriter(Path.GetFullPath(Path.Combine(folder, Id)), token, firstLine, options);
            }
            catch (Exception e) when (e is IOException || e is UnauthorizedAccessException)
            {
                throw new IOException("cannot start a log in " + folder + ": " + e.Message, e);
            }
            AppDomain.CurrentDomain.ProcessExit += OnExit;
            AppDomain.CurrentDomain.DomainUnload += OnExit;
        }

        /// <summary>The session's id.</summary>
        public string Id { get; }

        /// <summary>The latest trouble, or null if there has been none.</summary>
        public string Error => writer.Error;

        /// <summary>Creates the log. It waits for the disk, so call it while loading.</summary>
        /// <exception cref="IOException">The log cannot be created, or one with this id is there already.</exception>
        public static Drive Start(DriveOptions options = null) => new Drive(options ?? new DriveOptions());

        /// <summary>
        /// Copies the trainee's sample, and empties it. The time is the simulator's own clock in seconds, from any
        /// zero. It does no I/O.
        /// </summary>
        public bool Record(double time, Sample sample) => Queue(time, null, sample);

        /// <summary>Declares another road user, at any time. A trailer has its lorry as its parent.</summary>
        public bool AddRoadUser(
            string id, string name = null, IDictionary<string, object> metadata = null, string parent = null)
        {
            Draft line = new Draft().Raw("{\"road_user\":{\"id\":").Text(Names.Id(id));
            line.Member("parent", string.IsNullOrEmpty(parent) ? null : Names.Id(parent));
            line.Member("name", name);
            line.Member("metadata", metadata == null ? null : new Dictionary<string, object>(metadata));
            return writer.Append(line.Raw("}}\n"));
        }

        /// <summary>Is Record for another road user, who is in the scene for as long as it has samples.</summary>
        public bool RecordRoadUser(double time, string id, Sample sample) => Queue(time, id ?? "", sample);

        /// <summary>Notes a moment, such as a "collision", at the time of the trainee's latest sample.</summary>
        public bool Mark(string kind, string label = null) => writer.Append(StartMark(kind, label).Raw("}\n"));

        /// <summary>Notes a moment at any time so far. It is the trainee's, unless a road user is named.</summary>
        public bool MarkAt(double time, string kind, string label = null, string roadUser = null)
        {
            Draft line = StartMark(kind, label).Member("time", CheckTime(time));
            line.Member("road_user", string.IsNullOrEmpty(roadUser) ? null : Names.Id(roadUser));
            return writer.Append(line.Raw("}\n"));
        }

        /// <summary>
        /// Ends the drive. The tag "failed" fails it whatever its score. It waits up to 2 s for the last lines to be
        /// written, though not synced, so the program may exit in any way once it has returned true.
        /// </summary>
        public bool End(params string[] tags) => EndAndWait("", tags);

        /// <summary>Is End for a drive that was given up. It gets no score.</summary>
        public bool Interrupt(params string[] tags) => EndAndWait(Interrupted, tags);

        /// <summary>
        /// Returns the result once the agent has written it, and null until then. It does no I/O, so it can be
        /// called on every frame.
        /// </summary>
        public DriveResult Poll() => writer.Result;

        /// <summary>Is Poll for a program that can wait.</summary>
        public DriveResult Wait(double seconds) => writer.AwaitResult(seconds);

        /// <summary>
        /// Interrupts a drive that has not ended, and stops looking for its result. Returns whether the log is on
        /// the disk to its end. It is called when the process exits or the domain is unloaded.
        /// </summary>
        public bool Close()
        {
            QueueEnd(Interrupted, null);
            bool onDisk = writer.Close();
            AppDomain.CurrentDomain.ProcessExit -= OnExit;
            AppDomain.CurrentDomain.DomainUnload -= OnExit;
            return onDisk;
        }

        /// <summary>Is Close.</summary>
        public void Dispose() => Close();

        private static Draft FirstLine(DriveOptions options, string id, string token)
        {
            Draft line = new Draft().Raw("{\"session\":{\"id\":").Text(id).Member("drive", token);
            line.Member("name", options.Name).Member("driver", options.Driver);
            line.Member("scenario", options.Scenario).Member("rig", options.Rig);
            line.Member("reports", options.Reports);
            line.Member("metadata", options.Metadata.Count > 0 ? options.Metadata : null);
            if (!string.IsNullOrEmpty(options.ForkId))
            {
                if (!(options.ForkSeconds >= 0 && options.ForkSeconds <= 7 * 24 * 3600))
                {
                    throw new ArgumentException("the time of a fork must be between 0 and 7 days");
                }
                long microseconds = (long)Math.Round(options.ForkSeconds * 1e6);
                line.Raw(",\"fork\":{\"id\":").Text(Names.Id(options.ForkId));
                line.Raw(",\"t_us\":").Raw(microseconds.ToString(CultureInfo.InvariantCulture)).Raw("}");
            }
            line.Raw("}");

            line.Member("frame", options.Frame == Frame.Unreal ? "unreal" : null);
            line.Member("frame", options.Frame == Frame.Unity ? "unity" : null);
            line.Member("states", options.States.Count > 0 ? options.States : null);
            string before = ",\"channels\":[";
            foreach (Channel channel in options.Channels)
            {
                line.Raw(before).Raw("{\"name\":").Text(channel.Name ?? "").Member("unit", channel.Unit);
                line.Member("tolerance", channel.Tolerance).Member("angle", channel.Angle).Member("rest", channel.Rest);
                line.Member("min", channel.Minimum).Member("max", channel.Maximum).Raw("}");
                before = ",";
            }
            return line.Raw(options.Channels.Count > 0 ? "]}\n" : "}\n");
        }

        private static Draft StartMark(string kind, string label)
        {
            if (kind == null)
            {
                throw new ArgumentNullException(nameof(kind));
            }
            return new Draft().Raw("{\"mark\":").Text(string.IsNullOrEmpty(label) ? kind : kind + ":" + label);
        }

        private static double CheckTime(double time)
        {
            return Draft.IsFinite(time) ? time : throw new ArgumentException("a time is not a finite number");
        }

        // Queues a sample of a road user's, or of the trainee's if that is null.
        private bool Queue(double time, string roadUser, Sample sample)
        {
            if (sample == null)
            {
                throw new ArgumentNullException(nameof(sample));
            }
            try
            {
                CheckTime(time);
                string id = roadUser == null ? null : Names.Id(roadUser);
                lock (gate)
                {
                    lines.Clear();
                    double? timestamp = null;
                    if (id == null || !stamper.Started)
                    {
                        long microseconds = (DateTime.UtcNow - UnixEpoch).Ticks / 10;
                        double wall = microseconds / 1e6;
                        timestamp = stamper.Tick(time, wall, lines) ? wall : (double?)null;
                    }
                    lines.Raw("{\"time\":").Number(time).Member("timestamp", timestamp).Member("road_user", id);
                    return writer.Append(lines.Append(sample.Members).Raw("}\n"));
                }
            }
            finally
            {
                sample.Members.Clear();
            }
        }

        private bool EndAndWait(string members, string[] tags)
        {
            return QueueEnd(members, tags) ? writer.AwaitEnd() : writer.NotRecording();
        }

        private bool QueueEnd(string members, string[] tags)
        {
            lock (gate)
            {
                var last = new Draft();
                stamper.StampPrevious(last);
                last.Raw("{\"end\":true").Raw(members).Member("tags", tags?.Length > 0 ? tags : null);
                return writer.End(last.Raw("}\n"));
            }
        }

        private void OnExit(object sender, EventArgs e) => Close();
    }
}
