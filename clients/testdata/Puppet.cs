// Makes the calls that a script lists, on the C# client. puppet_test.go describes the script.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text;
using System.Threading;
using Tacho;

internal static class Puppet
{
    private static readonly DriveOptions Options = new DriveOptions();
    private static readonly Sample Sample = new Sample();
    private static Drive drive;

    private static double UnixSeconds => DateTimeOffset.UtcNow.ToUnixTimeMilliseconds() / 1e3;

    private static void Main()
    {
        CultureInfo.DefaultThreadCurrentCulture = CultureInfo.CurrentCulture = new CultureInfo("de-DE");
        Console.OutputEncoding = new UTF8Encoding(false);
        string lastTrouble = null;
        foreach (string line in File.ReadLines("script"))
        {
            string trouble;
            try
            {
                trouble = Call(line.Split('\t')) ? lastTrouble : drive.Error;
            }
            catch (Exception e) when (e is IOException || e is ArgumentException)
            {
                trouble = e.Message;
            }
            if (trouble != lastTrouble)
            {
                lastTrouble = trouble;
                Console.WriteLine("trouble: " + trouble);
            }
        }
    }

    private static double Number(string hex) => BitConverter.Int64BitsToDouble(Convert.ToInt64(hex, 16));

    // Returns false if the client did.
    private static bool Call(string[] w)
    {
        switch (w[0])
        {
            case "record": return Record(w);
            case "clock": return drive.Record(Number(w[1]), Sample.Set("wall", UnixSeconds));
            case "road_user": return drive.AddRoadUser(w[1], w[2], Holding("length_m", Number(w[4])), w[3]);
            case "mark": return drive.Mark(w[1], w[2]);
            case "mark_at": return drive.MarkAt(Number(w[1]), w[2], w[3], w[4]);
            case "odd_mark": return drive.Mark("odd", "\"\\\n\u0001\0é😀<" + (char)0xD800 + ">");
            case "end": return drive.End(w.Skip(1).ToArray());
            case "interrupt": return drive.Interrupt();
            case "close": return drive.Close();
            case "start": drive = Drive.Start(Options); break;
            case "option": SetOption(w); break;
            case "id": Console.WriteLine("id " + drive.Id); break;
            case "wait": SayResult(drive.Wait(Number(w[1]))); break;
            case "poll": Until(() => drive.Poll() != null); SayResult(drive.Poll()); break;
            case "threads": RecordFromThreads((int)Number(w[1])); break;
            case "measure": Measure((int)Number(w[1])); break;
            case "say": Console.WriteLine(w[1]); break;
            case "sleep": Thread.Sleep(TimeSpan.FromSeconds(Number(w[1]))); break;
            case "await": Until(() => File.Exists(w[1])); break;
            case "exit": Environment.Exit(0); break;
            case "halt": Console.WriteLine("halting"); Process.GetCurrentProcess().Kill(); break;
            case "unload": StartInDomainAndUnload(); break;
        }
        return true;
    }

    private static Dictionary<string, object> Holding(string name, object value)
    {
        return new Dictionary<string, object> { { name, value } };
    }

    private static void Until(Func<bool> done)
    {
        while (!done())
        {
            Thread.Sleep(10);
        }
    }

    private static void SetOption(string[] w)
    {
        switch (w[1])
        {
            case "id": Options.Id = w[2]; break;
            case "name": Options.Name = w[2]; break;
            case "driver": Options.Driver = w[2]; break;
            case "scenario": Options.Scenario = w[2]; break;
            case "rig": Options.Rig = w[2]; break;
            case "folder": Options.Folder = w[2]; break;
            case "frame": Options.Frame = w[2] == "unreal" ? Frame.Unreal : Frame.Unity; break;
            case "reports": Options.Reports = w.Skip(2); break;
            case "state": Options.States.Add(w[2]); break;
            case "metadata": Options.Metadata["weather"] = w[2]; Options.Metadata["car"] = Holding("kg", Number(w[3])); break;
            case "fork": Options.ForkId = w[2]; Options.ForkSeconds = Number(w[3]); break;
            case "buffer": Options.BufferBytes = (int)Number(w[2]); break;
            case "wait_for_room": Options.WaitForRoom = true; break;
            case "channel":
                var channel = new Channel { Name = w[2], Unit = w[3], Tolerance = Number(w[4]), Angle = false, Rest = true };
                channel.Minimum = Number(w[5]);
                channel.Maximum = Number(w[6]);
                Options.Channels.Add(channel);
                break;
        }
    }

    private static bool Record(string[] w)
    {
        for (int i = 3; i < w.Length; i += 2)
        {
            switch (w[i])
            {
                case "position": Sample.SetPosition(Number(w[i + 1]), Number(w[i + 2]), Number(w[i + 3])); i += 2; break;
                case "direction": Sample.SetDirection(Number(w[i + 1]), Number(w[i + 2]), Number(w[i + 3])); i += 2; break;
                case "gear": Sample.SetGear((int)Number(w[i + 1])); break;
                case "turn_signal":
                case "seatbelt": Sample.SetState(w[i], w[i + 1]); break;
                default: Sample.Set(w[i], Number(w[i + 1])); break;
            }
        }
        return w[1].Length == 0 ? drive.Record(Number(w[2]), Sample) : drive.RecordRoadUser(Number(w[2]), w[1], Sample);
    }

    private static void SayResult(DriveResult r)
    {
        if (r == null)
        {
            Console.WriteLine("no result");
            return;
        }
        string score = r.Score.HasValue ? Math.Round(r.Score.Value * 1000).ToString(CultureInfo.InvariantCulture) : "none";
        Console.WriteLine($"result {r.Id}|{r.Status}|{r.Verdict}|{score}|{r.Faults}|{r.Samples}|{r.Url}|{r.Error}");
        Console.WriteLine($"why no score: {r.WhyNoScore}");
    }

    private static void RecordFromThreads(int samples)
    {
        List<Thread> threads = Enumerable.Range(0, 4).Select(n => new Thread(() =>
        {
            var sample = new Sample();
            for (int i = 0; i < samples; i++)
            {
                drive.RecordRoadUser(i, "thread-" + n, sample.Set("speed", i));
            }
        })).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    // Unity's editor does this to a game's scripts when it compiles them again.
    private static void StartInDomainAndUnload()
    {
        AppDomain domain = AppDomain.CreateDomain("scripts");
        domain.DoCallBack(() => Drive.Start(new DriveOptions { Id = "a1" }).Record(0, new Sample().Set("speed", 1)));
        AppDomain.Unload(domain);
    }

    private static void Measure(int ticks)
    {
        string[] ids = Enumerable.Range(0, 100).Select(n => "car-" + n).ToArray();
        for (int tick = 0; tick < ticks; tick++)
        {
            double t = tick / 60.0;
            long allocatedBefore = GC.GetAllocatedBytesForCurrentThread();
            long began = Stopwatch.GetTimestamp();
            Sample.SetPosition(t * 13, t / 7, 0.3).SetDirection(0.8, 0.6, 0).Set("speed", t / 3).Set("steering", t / 9);
            Sample.Set("throttle", 0.4).Set("brake", 0).SetGear(3).SetState("turn_signal", "off");
            bool kept = drive.Record(t, Sample);
            foreach (string id in ids)
            {
                Sample.SetPosition(t * 11, t / 3, 0.3).SetDirection(0.6, 0.8, 0).Set("speed", t / 7);
                kept &= drive.RecordRoadUser(t, id, Sample);
            }
            long took = (long)((Stopwatch.GetTimestamp() - began) * 1e9 / Stopwatch.Frequency);
            long allocated = GC.GetAllocatedBytesForCurrentThread() - allocatedBefore;
            Console.WriteLine(kept ? $"tick {took} {allocated}" : "trouble: " + drive.Error);
            Thread.Sleep(17);
        }
    }
}
