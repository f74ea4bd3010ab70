using System;
using System.Collections;
using System.Globalization;

namespace Tacho
{
    // A draft is JSON in which each number is a marker and then the bytes of a double. Turning numbers into
    // digits is most of the cost of a line, and this leaves it to the writer's thread.
    internal sealed class Draft
    {
        private const byte NumberFollows = 1;
        private const int DeepestValue = 64;

        private byte[] bytes = new byte[256];

        internal byte[] Bytes => bytes;

        internal int Length { get; private set; }

        internal static bool IsFinite(double value) => !double.IsNaN(value) && !double.IsInfinity(value);

        internal void Clear() => Length = 0;

        internal void Byte(int value)
        {
            MakeRoom(1);
            bytes[Length++] = (byte)value;
        }

        // Writes ASCII as it is.
        internal Draft Raw(string ascii)
        {
            MakeRoom(ascii.Length);
            foreach (char c in ascii)
            {
                bytes[Length++] = (byte)c;
            }
            return this;
        }

        internal Draft Append(Draft other) => Append(other, 0, other.Length);

        internal Draft Number(double value)
        {
            long bits = BitConverter.DoubleToInt64Bits(value);
            MakeRoom(1 + sizeof(double));
            bytes[Length++] = NumberFollows;
            for (int shift = 0; shift < 64; shift += 8)
            {
                bytes[Length++] = unchecked((byte)(bits >> shift));
            }
            return this;
        }

        // Writes some JSON and then a number, or nothing if the number is not finite.
        internal Draft Number(string before, double value) => IsFinite(value) ? Raw(before).Number(value) : this;

        // Writes a JSON string. Half of a surrogate pair becomes U+FFFD.
        internal Draft Text(string text)
        {
            Byte('"');
            for (int i = 0; i < text.Length; i++)
            {
                char c = text[i];
                if (c >= ' ' && c <= '~' && c != '"' && c != '\\')
                {
                    Byte(c);
                }
                else if (char.IsSurrogatePair(text, i))
                {
                    Escape(c);
                    Escape(text[++i]);
                }
                else
                {
                    Escape(char.IsSurrogate(c) ? '\ufffd' : c);
                }
            }
            Byte('"');
            return this;
        }

        // Each Member writes `,"name":value`, unless the value is null or is not finite.
        internal Draft Member(string name, double? value)
        {
            return value.HasValue && IsFinite(value.Value) ? Name(name).Number(value.Value) : this;
        }

        internal Draft Member(string name, string value) => value == null ? this : Name(name).Text(value);

        internal Draft Member(string name, object value) => value == null ? this : Name(name).Value(value, 0);

        // Appends the JSON that another draft stands for.
        internal void Expand(Draft draft)
        {
            int from = 0;
            for (int at = 0; at < draft.Length; at++)
            {
                if (draft.bytes[at] != NumberFollows)
                {
                    continue;
                }
                long bits = 0;
                for (int i = sizeof(double); i > 0; i--)
                {
                    bits = (bits << 8) | draft.bytes[at + i];
                }
                Append(draft, from, at - from);
                Digits.Write(this, BitConverter.Int64BitsToDouble(bits));
                at += sizeof(double);
                from = at + 1;
            }
            Append(draft, from, draft.Length - from);
        }

        private Draft Name(string name) => Raw(",").Text(name).Raw(":");

        private Draft Value(object value, int depth)
        {
            if (depth > DeepestValue)
            {
                throw new ArgumentException("metadata is nested deeper than 64 levels");
            }
            if (value == null)
            {
                return Raw("null");
            }
            if (value is bool flag)
            {
                return Raw(flag ? "true" : "false");
            }
            if (value is string || value is char || value is Enum || value is Guid)
            {
                return Text(value.ToString());
            }
            if (value is DateTime time)
            {
                return Text(time.ToString("o", CultureInfo.InvariantCulture));
            }
            if (value is IConvertible convertible)
            {
                double number = convertible.ToDouble(CultureInfo.InvariantCulture);
                return IsFinite(number) ? Number(number) : Raw("null");
            }
            if (value is IDictionary dictionary)
            {
                return Dictionary(dictionary, depth);
            }
            if (value is IEnumerable list)
            {
                return List(list, depth);
            }
            throw new ArgumentException("metadata cannot hold a " + value.GetType());
        }

        private Draft Dictionary(IDictionary dictionary, int depth)
        {
            Raw("{");
            string comma = "";
            foreach (DictionaryEntry entry in dictionary)
            {
                Raw(comma).Text(Convert.ToString(entry.Key, CultureInfo.InvariantCulture));
                Raw(":").Value(entry.Value, depth + 1);
                comma = ",";
            }
            return Raw("}");
        }

        private Draft List(IEnumerable list, int depth)
        {
            Raw("[");
            string comma = "";
            foreach (object item in list)
            {
                Raw(comma).Value(item, depth + 1);
                comma = ",";
            }
            return Raw("]");
        }

        private void Escape(char c)
        {
            Raw("\\u");
            for (int shift = 12; shift >= 0; shift -= 4)
            {
                Byte("0123456789abcdef"[(c >> shift) & 15]);
            }
        }

        private Draft Append(Draft other, int from, int count)
        {
            MakeRoom(count);
            Buffer.BlockCopy(other.bytes, from, bytes, Length, count);
            Length += count;
            return this;
        }

        private void MakeRoom(int count)
        {
            if (count > bytes.Length - Length)
            {
                Array.Resize(ref bytes, Math.Max(2 * bytes.Length, Length + count));
            }
        }
    }
}
