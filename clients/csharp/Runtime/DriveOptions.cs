using System.Collections.Generic;

namespace Tacho
{
    /// <summary>The units and axes that the standard channels are given in.</summary>
    public enum Frame
    {
        /// <summary>Metres, right-handed, with Z up and left positive.</summary>
        Tacho,

        /// <summary>Centimetres, left-handed, with Z up and right positive.</summary>
        Unreal,

        /// <summary>Metres, left-handed, with Y up and right positive.</summary>
        Unity,
    }

    /// <summary>Declares a channel of your own, or changes a standard one. What is null takes its default.</summary>
    public sealed class Channel
    {
        /// <summary>Lower-case letters, digits and _.</summary>
        public string Name { get; set; }

        /// <summary>Such as "1/min".</summary>
        public string Unit { get; set; }

        /// <summary>How far the curve may be from a sample. 0 is exact.</summary>
        public double? Tolerance { get; set; }

        /// <summary>Whether it is in degrees that wrap round.</summary>
        public bool? Angle { get; set; }

        /// <summary>Whether the curve is exactly 0 wherever the samples stay at 0.</summary>
        public bool? Rest { get; set; }

        /// <summary>A bound that the curve keeps wherever the samples do.</summary>
        public double? Minimum { get; set; }

        /// <summary>A bound that the curve keeps wherever the samples do.</summary>
        public double? Maximum { get; set; }
    }

    /// <summary>Describes a drive. Every property may be left as it is.</summary>
    public sealed class DriveOptions
    {
        /// <summary>A GUID will do. The default is the date, the time and a random suffix.</summary>
        public string Id { get; set; }

        /// <summary>The session's title.</summary>
        public string Name { get; set; }

        /// <summary>Who drives.</summary>
        public string Driver { get; set; }

        /// <summary>What is driven.</summary>
        public string Scenario { get; set; }

        /// <summary>The simulator's name.</summary>
        public string Rig { get; set; }

        /// <summary>Anything else: text, numbers, booleans, and lists and dictionaries of those.</summary>
        public IDictionary<string, object> Metadata { get; } = new Dictionary<string, object>();

        /// <summary>The kinds of mark that this simulator sends when they happen. Only those count as checked.</summary>
        public IEnumerable<string> Reports { get; set; }

        /// <summary>A session that this drive continues.</summary>
        public string ForkId { get; set; }

        /// <summary>The time in that session from which it does.</summary>
        public double ForkSeconds { get; set; }

        /// <summary>The units and axes of the samples.</summary>
        public Frame Frame { get; set; }

        /// <summary>Channels of your own.</summary>
        public ICollection<Channel> Channels { get; } = new List<Channel>();

        /// <summary>The names of states of your own.</summary>
        public ICollection<string> States { get; } = new List<string>();

        /// <summary>The default is the agent's: $TACHO_LOGS, or else "logs" beside the default spool.</summary>
        public string Folder { get; set; }

        /// <summary>How much may wait for the disk before lines are dropped.</summary>
        public int BufferBytes { get; set; } = 16 << 20;

        /// <summary>Wait for a slow disk instead, as a simulator that outruns real time should.</summary>
        public bool WaitForRoom { get; set; }
    }
}
