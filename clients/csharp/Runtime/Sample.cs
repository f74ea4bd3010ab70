using System;
using System.Globalization;

namespace Tacho
{
    /// <summary>
    /// One road user's values at one moment. What is not set is not sampled. Set each name once.
    /// Recording empties it, so keep one for each thread and use it again: that makes no garbage.
    /// </summary>
    public sealed class Sample
    {
        private static readonly string[] GearsFromReverse = NameGears(32);

        internal Draft Members { get; } = new Draft();

        /// <summary>Gives a channel's value, such as "speed". NaN and the infinities are not sampled.</summary>
        public Sample Set(string channel, double value)
        {
            Members.Member(channel ?? throw new ArgumentNullException(nameof(channel)), value);
            return this;
        }

        /// <summary>Gives the position in the world.</summary>
        public Sample SetPosition(double x, double y, double z)
        {
            Members.Number(",\"position_x\":", x).Number(",\"position_y\":", y).Number(",\"position_z\":", z);
            return this;
        }

        /// <summary>Gives the forward unit vector.</summary>
        public Sample SetDirection(double x, double y, double z)
        {
            Members.Number(",\"direction_x\":", x).Number(",\"direction_y\":", y).Number(",\"direction_z\":", z);
            return this;
        }

        /// <summary>Gives "turn_signal", or a state of your own. Only its changes are kept.</summary>
        public Sample SetState(string state, string value)
        {
            Members.Member(state ?? throw new ArgumentNullException(nameof(state)), value);
            return this;
        }

        /// <summary>Gives the gear: -1 for reverse, 0 for neutral, or 1 and up.</summary>
        public Sample SetGear(int gear)
        {
            bool named = gear >= -1 && gear < GearsFromReverse.Length - 1;
            return SetState("gear", named ? GearsFromReverse[gear + 1] : gear.ToString(CultureInfo.InvariantCulture));
        }

        private static string[] NameGears(int count)
        {
            var names = new string[count];
            for (int i = 0; i < count; i++)
            {
                names[i] = (i - 1).ToString(CultureInfo.InvariantCulture);
            }
            return names;
        }
    }
}
