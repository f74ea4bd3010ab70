using System;
using System.Globalization;
using System.IO;
using System.Runtime.InteropServices;
using System.Security.Cryptography;

namespace Tacho
{
    // Ids, and the folder that the agent follows.
    internal static class Names
    {
        private const int LongestId = 64;

        internal static string NewId()
        {
            return DateTime.UtcNow.ToString("yyyyMMdd-HHmmss-", CultureInfo.InvariantCulture) + Random(8);
        }

        internal static string Random(int length)
        {
            var bytes = new byte[length];
            using (var source = RandomNumberGenerator.Create())
            {
                source.GetBytes(bytes);
            }
            return new string(Array.ConvertAll(bytes, b => "abcdefghijklmnopqrstuvwxyz234567"[b % 32]));
        }

        // Returns an id in lower case and without braces. One that is so already makes no garbage.
        internal static string Id(string text)
        {
            string id = text ?? "";
            if (id.Length > 2 && id[0] == '{' && id[id.Length - 1] == '}')
            {
                id = id.Substring(1, id.Length - 2);
            }
            bool valid = id.Length > 0 && id.Length <= LongestId && id[0] != '_' && id[0] != '-';
            bool hasUpper = false;
            foreach (char c in id)
            {
                bool upper = c >= 'A' && c <= 'Z';
                valid &= upper || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
                hasUpper |= upper;
            }
            id = hasUpper ? id.ToLowerInvariant() : id;
            if (!valid || IsDevice(id))
            {
                throw new ArgumentException("the id \"" + text + "\" must be 1 to 64 of a-z, 0-9, _ and -, "
                    + "start with a letter or digit, and not name a Windows device");
            }
            return id;
        }

        internal static string DefaultFolder()
        {
            if (Variable("TACHO_LOGS") is string logs)
            {
                return logs;
            }
            if (Variable("TACHO_SPOOL") is string spool)
            {
                return Path.GetFullPath(Path.Combine(spool, "..", "logs"));
            }
            string local = LocalDataFolder()
                ?? throw new IOException("there is no default folder for logs, so name one or set TACHO_LOGS");
            return Path.Combine(local, "tacho", "logs");
        }

        private static string LocalDataFolder()
        {
            if (RuntimeInformation.IsOSPlatform(OSPlatform.Windows))
            {
                return Variable("LocalAppData");
            }
            string home = Variable("HOME");
            if (RuntimeInformation.IsOSPlatform(OSPlatform.OSX))
            {
                return home == null ? null : home + "/Library/Application Support";
            }
            return Variable("XDG_STATE_HOME") ?? (home == null ? null : home + "/.local/state");
        }

        private static string Variable(string name)
        {
            string value = Environment.GetEnvironmentVariable(name);
            return string.IsNullOrEmpty(value) ? null : value;
        }

        private static bool IsDevice(string id)
        {
            if (id.Length == 4 && char.IsDigit(id[3]))
            {
                return id.StartsWith("com", StringComparison.Ordinal) || id.StartsWith("lpt", StringComparison.Ordinal);
            }
            return id == "con" || id == "prn" || id == "aux" || id == "nul";
        }
    }
}
