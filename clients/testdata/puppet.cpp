// Makes the calls that a script lists, on the C++ client. puppet_test.go describes the script.

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <fstream>
#include <new>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/wait.h>
#endif

// Unreal defines these, so the header must not use their names.
#define check(condition) \
  do not use
#define verify(condition) \
  do not use
#define ensure(condition) \
  do not use
#define PI \
  do not use

#include "../cpp/tacho.hpp"

namespace {

using Words = std::vector<std::string>;

thread_local long allocations = 0;
tacho::Options options;
std::string last_trouble;

void Say(const std::string& text) {
  std::puts(text.c_str());
  static_cast<void>(std::fflush(stdout));
}

void Pause(double seconds) {
  tacho::detail::Monitor monitor;
  const tacho::detail::Hold hold(monitor);
  tacho::detail::WaitUntil(monitor, seconds, [] { return false; });
}

double Number(const std::string& hex) {
  const std::uint64_t bits = std::strtoull(hex.c_str(), nullptr, 16);
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

int Whole(const std::string& hex) { return static_cast<int>(Number(hex)); }

Words Split(const std::string& line) {
  Words words(1);
  for (const char c : line) {
    if (c == '\t') {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return words;
}

void SetOption(const Words& w) {
  const std::string& name = w[1];
  if (name == "id") options.id = w[2];
  if (name == "name") options.name = w[2];
  if (name == "driver") options.driver = w[2];
  if (name == "scenario") options.scenario = w[2];
  if (name == "rig") options.rig = w[2];
  if (name == "folder") options.folder = w[2];
  if (name == "frame") options.frame = w[2] == "unreal" ? tacho::Frame::Unreal : tacho::Frame::Unity;
  if (name == "reports") options.reports = Words(w.begin() + 2, w.end());
  if (name == "state") options.states.push_back(w[2]);
  if (name == "channel")
    options.channels.push_back({w[2], w[3], Number(w[4]), false, true, Number(w[5]), Number(w[6])});
  if (name == "metadata") options.metadata.Set("weather", w[2]).Set("car", tacho::Metadata().Set("kg", Number(w[3])));
  if (name == "fork") options.fork_id = w[2];
  if (name == "fork") options.fork_seconds = Number(w[3]);
  if (name == "buffer") options.buffer_bytes = static_cast<std::size_t>(Whole(w[2]));
  if (name == "wait_for_room") options.wait_for_room = true;
}

bool Record(tacho::Drive& drive, const Words& w) {
  tacho::Sample sample;
  for (std::size_t i = 3; i < w.size(); i += 2) {
    if (w[i] == "position" || w[i] == "direction") {
      const auto set = w[i] == "position" ? &tacho::Sample::SetPosition : &tacho::Sample::SetDirection;
      (sample.*set)(Number(w[i + 1]), Number(w[i + 2]), Number(w[i + 3]));
      i += 2;
    } else if (w[i] == "gear") {
      sample.SetGear(Whole(w[i + 1]));
    } else if (w[i] == "turn_signal" || w[i] == "seatbelt") {
      sample.SetState(w[i], w[i + 1]);
    } else {
      sample.Set(w[i], Number(w[i + 1]));
    }
  }
  return w[1].empty() ? drive.Record(Number(w[2]), sample) : drive.RecordRoadUser(Number(w[2]), w[1], sample);
}

void SayResult(const tacho::Result* result) {
  if (result == nullptr) return Say("no result");
  const std::string score = result->score ? std::to_string(std::llround(*result->score * 1000)) : "none";
  Say("result " + result->id + "|" + result->status + "|" + result->verdict + "|" + score + "|" +
      std::to_string(result->faults) + "|" + std::to_string(result->samples) + "|" + result->url + "|" + result->error);
  Say("why no score: " + result->why_no_score);
}

struct Recorder {
  tacho::Drive* drive = nullptr;
  std::string id;
  int samples = 0;

  void Run() const {
    tacho::Sample sample;
    for (int i = 0; i < samples; i++) drive->RecordRoadUser(i, id, sample.Set("speed", i));
  }
};

void RecordFromThreads(tacho::Drive& drive, int samples) {
  Recorder recorders[4];
  tacho::detail::Thread<Recorder> threads[4];
  for (int i = 0; i < 4; i++) {
    recorders[i] = {&drive, "thread-" + std::to_string(i), samples};
    threads[i].Start(&recorders[i]);
  }
  for (auto& thread : threads) thread.Join();
}

void Measure(tacho::Drive& drive, int ticks) {
  Words ids;
  while (ids.size() < 100) ids.push_back("car-" + std::to_string(ids.size()));
  for (int tick = 0; tick < ticks; tick++) {
    const double t = tick / 60.0;
    const long allocations_before = allocations;
    const auto began = std::chrono::steady_clock::now();
    tacho::Sample sample;
    sample.SetPosition(t * 13, t / 7, 0.3).SetDirection(0.8, 0.6, 0).Set("speed", t / 3).Set("steering", t / 9);
    sample.Set("throttle", 0.4).Set("brake", 0).SetGear(3).SetState("turn_signal", "off");
    bool kept = drive.Record(t, sample);
    for (const std::string& id : ids) {
      sample.SetPosition(t * 11, t / 3, 0.3).SetDirection(0.6, 0.8, 0).Set("speed", t / 7);
      kept = drive.RecordRoadUser(t, id, sample) && kept;
    }
    const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began;
    const long allocated = allocations - allocations_before;
    Say(kept ? "tick " + std::to_string(took.count()) + " " + std::to_string(allocated) : "trouble: " + drive.Error());
    Pause(1 / 60.0);
  }
}

// Returns false if the client did.
bool Call(tacho::Drive& drive, const Words& w) {
  const std::string& call = w[0];
  if (call == "start") return drive.Start(options);
  if (call == "record") return Record(drive, w);
  if (call == "clock") return drive.Record(Number(w[1]), tacho::Sample().Set("wall", tacho::detail::UnixSeconds()));
  if (call == "road_user") return drive.AddRoadUser(w[1], w[2], tacho::Metadata().Set("length_m", Number(w[4])), w[3]);
  if (call == "mark") return drive.Mark(w[1], w[2]);
  if (call == "mark_at") return drive.MarkAt(Number(w[1]), w[2], w[3], w[4]);
  if (call == "odd_mark") return drive.Mark("odd", std::string("\"\\\n\x01\0é😀<\xff>", 14));
  if (call == "end") return drive.End(Words(w.begin() + 1, w.end()));
  if (call == "interrupt") return drive.Interrupt();
  if (call == "close") return drive.Close();
  if (call == "option") SetOption(w);
  if (call == "id") Say("id " + drive.Id());
  if (call == "wait") SayResult(drive.Wait(Number(w[1])));
  if (call == "poll") {
    while (drive.Poll() == nullptr) Pause(0.01);
    SayResult(drive.Poll());
  }
  if (call == "threads") RecordFromThreads(drive, Whole(w[1]));
  if (call == "measure") Measure(drive, Whole(w[1]));
  if (call == "say") Say(w[1]);
  if (call == "sleep") Pause(Number(w[1]));
  while (call == "await" && !std::ifstream(w[1])) Pause(0.01);
  if (call == "exit") std::exit(0);
  if (call == "halt") std::_Exit(0);
#ifndef _WIN32
  if (call == "fork" && fork() == 0) std::exit(0);
  if (call == "fork") wait(nullptr);
#endif
  return true;
}

}  // namespace

void* operator new(std::size_t size) {
  allocations++;
  return std::malloc(size);
}

// They are kept out of line, or the compiler takes free for the wrong partner of new.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

int main() {
#ifdef _WIN32
  static_cast<void>(std::setlocale(LC_ALL, "German"));
#else
  static_cast<void>(std::setlocale(LC_ALL, "de_DE.UTF-8"));
#endif
  if (std::localeconv()->decimal_point[0] != ',') {
    Say("the locale has no decimal comma");
    return 1;
  }
  tacho::Drive drive;
  std::ifstream script("script", std::ios::binary);
  for (std::string line; std::getline(script, line);) {
    if (!Call(drive, Split(line)) && drive.Error() != last_trouble) {
      last_trouble = drive.Error();
      Say("trouble: " + last_trouble);
    }
  }
}
