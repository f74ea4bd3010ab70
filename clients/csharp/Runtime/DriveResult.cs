using System.Collections.Generic;
using System.Globalization;
using System.Text.RegularExpressions;

namespace Tacho
{
    /// <summary>What became of a drive.</summary>
    public sealed class DriveResult
    {
        // The agent's result is a JSON object with nothing nested, so each value is a string or one word.
        private const string TextPattern = @"""((?:[^""\\]|\\.)*)""";
        private const string MemberPattern = TextPattern + @"\s*:\s*(?:" + TextPattern + @"|([^\s,}]+))";

        private readonly Dictionary<string, string> members = new Dictionary<string, string>();

        private DriveResult(string json)
        {
            foreach (Match member in Regex.Matches(json, MemberPattern))
            {
                // Every escape of JSON means the same in a regular expression.
                members[member.Groups[1].Value] = Regex.Unescape(member.Groups[2].Value) + member.Groups[3].Value;
            }
        }

        /// <summary>The session's id.</summary>
        public string Id => Text("id");

        /// <summary>"complete", "interrupted", "refused" or "deleted".</summary>
        public string Status => Text("status");

        /// <summary>"passed" or "failed", or empty if there is no score.</summary>
        public string Verdict => Text("verdict");

        /// <summary>From 0 to 100, or null.</summary>
        public double? Score => Number("score");

        /// <summary>Why a drive that was saved has no score, or empty.</summary>
        public string WhyNoScore => Text("why_no_score");

        /// <summary>How many faults were found.</summary>
        public int Faults => (int)(Number("faults") ?? 0);

        /// <summary>How many of the trainee's samples were saved.</summary>
        public long Samples => (long)(Number("samples") ?? 0);

        /// <summary>The session's page.</summary>
        public string Url => Text("url");

        /// <summary>Why the drive was refused, or what is wrong with its log, or empty.</summary>
        public string Error => Text("error");

        // Returns the result if it is whole, and is about this drive and all of its log. Otherwise returns null.
        internal static DriveResult Parse(string json, string drive, long logBytes)
        {
            var result = new DriveResult(json);
            bool whole = json.TrimEnd().EndsWith("}", System.StringComparison.Ordinal) && result.Status.Length > 0;
            bool ours = result.Text("drive").Length == 0 || result.Text("drive") == drive;
            bool current = (result.Number("log_bytes") ?? logBytes) >= logBytes;
            return whole && ours && current ? result : null;
        }

        private string Text(string name) => members.TryGetValue(name, out string text) ? text : "";

        private double? Number(string name)
        {
            bool found = double.TryParse(Text(name), NumberStyles.Float, CultureInfo.InvariantCulture, out double value);
            return found ? value : (double?)null;
        }
    }
}
