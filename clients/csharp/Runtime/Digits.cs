using System;
using System.Globalization;

namespace Tacho
{
    // Writes a double so that it reads back exactly. ToString would make a string of every number, and Unity's
    // garbage collector stops the game to free those, whichever thread made them.
    internal static class Digits
    {
        internal static void Write(Draft json, double value)
        {
            double size = Math.Abs(value);
            if (size >= 1e12 || (size > 0 && size < 1e-9))
            {
                // "R" is not exact in every runtime.
                json.Raw(value.ToString("G17", CultureInfo.InvariantCulture));
                return;
            }
            if (BitConverter.DoubleToInt64Bits(value) < 0)
            {
                json.Byte('-');
            }

            // Division rounds as a reader of decimals does, so this finds the numbers that six places are enough for.
            double millionths = Math.Round(size * 1e6);
            if (millionths / 1e6 == size)
            {
                WriteDecimal(json, (ulong)millionths, 6);
                return;
            }

            // The first 18 digits of a double are nearer to it than to any other.
            int places = 17 - (int)Math.Floor(Math.Log10(size));
            WriteDecimal(json, TimesPowerOfTen(size, places), places);
        }

        // Returns the whole part of size * 10^places, exactly. The size is a 53-bit whole number over a power of two,
        // so this is that number times 5^places, which takes up to 128 bits, shifted right.
        private static ulong TimesPowerOfTen(double size, int places)
        {
            const ulong Low32 = 0xFFFFFFFF;
            ulong bits = (ulong)BitConverter.DoubleToInt64Bits(size);
            ulong whole = (bits & ((1UL << 52) - 1)) | (1UL << 52);
            int shift = 1075 - (int)(bits >> 52) - places;
            ulong fives = 1;
            for (int i = 0; i < places; i++)
            {
                fives *= 5;
            }

            ulong low = (whole & Low32) * (fives & Low32);
            ulong middle = ((whole >> 32) * (fives & Low32)) + ((whole & Low32) * (fives >> 32)) + (low >> 32);
            ulong high = ((whole >> 32) * (fives >> 32)) + (middle >> 32);
            low = (middle << 32) | (low & Low32);
            return (high << (64 - shift)) | (low >> shift);
        }

        // Writes digits / 10^places, with no zeros at the end of the fraction.
        private static void WriteDecimal(Draft json, ulong digits, int places)
        {
            for (; places > 0 && digits % 10 == 0; places--)
            {
                digits /= 10;
            }
            int start = json.Length;
            for (int i = 0; digits > 0 || i <= places; i++)
            {
                if (i == places && places > 0)
                {
                    json.Byte('.');
                }
                json.Byte('0' + (int)(digits % 10));
                digits /= 10;
            }
            for (int left = start, right = json.Length - 1; left < right; left++, right--)
            {
                byte first = json.Bytes[left];
                json.Bytes[left] = json.Bytes[right];
                json.Bytes[right] = first;
            }
        }
    }
}
