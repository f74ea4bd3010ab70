// Records a drive for Tacho, by appending to a drive log that `tacho agent` follows. See docs/engines.md.
//
//   tacho::Drive drive;
//   drive.Start(options);
//   drive.Record(seconds, tacho::Sample().Set("speed", 13.9));  // on every tick
//   drive.End();
//   if (const tacho::Result* result = drive.Poll()) { ... }     // on every frame from then on
//
// It is C++17, and needs no exceptions, no RTTI and no <windows.h>. All text is UTF-8, paths too.
// The file has three parts: what a caller fills in, the machinery, and then the class Drive.
//
// SPDX-License-Identifier: Apache-2.0

#ifndef TACHO_HPP_
#define TACHO_HPP_

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#ifdef _WIN32
#include <direct.h>
#include <io.h>
#include <process.h>
#include <share.h>

// These agree with <windows.h>, so that it may come before this header, after it, or not at all.
struct _RTL_CONDITION_VARIABLE;
struct _RTL_SRWLOCK;
struct _SECURITY_ATTRIBUTES;
extern "C" {
__declspec(dllimport) void __stdcall AcquireSRWLockExclusive(_RTL_SRWLOCK*);
__declspec(dllimport) void __stdcall ReleaseSRWLockExclusive(_RTL_SRWLOCK*);
__declspec(dllimport) int __stdcall SleepConditionVariableSRW(_RTL_CONDITION_VARIABLE*, _RTL_SRWLOCK*, unsigned long,
                                                              unsigned long);
__declspec(dllimport) void __stdcall WakeAllConditionVariable(_RTL_CONDITION_VARIABLE*);
__declspec(dllimport) unsigned long __stdcall WaitForSingleObject(void*, unsigned long);
__declspec(dllimport) int __stdcall CloseHandle(void*);
__declspec(dllimport) void* __stdcall CreateFileW(const wchar_t*, unsigned long, unsigned long, _SECURITY_ATTRIBUTES*,
                                                  unsigned long, unsigned long, void*);
__declspec(dllimport) unsigned long __stdcall GetEnvironmentVariableW(const wchar_t*, wchar_t*, unsigned long);
__declspec(dllimport) int __stdcall MultiByteToWideChar(unsigned, unsigned long, const char*, int, wchar_t*, int);
__declspec(dllimport) int __stdcall WideCharToMultiByte(unsigned, unsigned long, const wchar_t*, int, char*, int,
                                                        const char*, int*);
}
#else
#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#endif

namespace tacho {
namespace detail {

// A draft is JSON in which each number is this byte and then the bytes of a double. Turning numbers into
// digits is most of the cost of a line, and this leaves it to the writer's thread.
inline constexpr char kNumberFollows = '\x01';

// Holds a draft without allocating.
template <std::size_t Capacity>
class FixedDraft {
 public:
  // The constructor is written out so that `Sample()` does not fill the array with zeros.
  FixedDraft() {}  // NOLINT(modernize-use-equals-default)

  FixedDraft& operator+=(std::string_view text) {
    char* place = Extend(*this, text.size());
    if (place != nullptr && !text.empty()) std::memcpy(place, text.data(), text.size());
    return *this;
  }

  // Adds room for some bytes and returns it, or null if the draft is full.
  friend char* Extend(FixedDraft& draft, std::size_t size) {
    if (size > Capacity - draft.size_) {
      draft.overflowed_ = true;
      return nullptr;
    }
    draft.size_ += size;
    return draft.bytes_ + draft.size_ - size;
  }

  void Clear() {
    size_ = 0;
    overflowed_ = false;
  }

  std::string_view View() const { return {bytes_, size_}; }
  bool Overflowed() const { return overflowed_; }

 private:
  std::size_t size_ = 0;
  bool overflowed_ = false;
  char bytes_[Capacity];
};

inline char* Extend(std::string& draft, std::size_t size) {
  draft.resize(draft.size() + size);
  return &draft[draft.size() - size];
}

// Looks at the bits, since a compiler's fast-math mode takes std::isfinite to be always true.
inline bool IsFinite(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return ((bits >> 52) & 0x7FF) != 0x7FF;
}

// Returns the length of the valid UTF-8 sequence of two or more bytes that text starts with, or else 0.
inline std::size_t SequenceLength(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const std::size_t length = first >= 0xF0 ? 4 : (first >= 0xE0 ? 3 : 2);
  if (first < 0xC2 || first > 0xF4 || text.size() < length) return 0;
  std::uint32_t code = first & (0x7FU >> length);
  for (std::size_t i = 1; i < length; i++) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return 0;
    code = (code << 6) | (next & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

// Writes a JSON string. Each byte that is not valid UTF-8 becomes U+FFFD.
template <class Draft>
void PutText(Draft& draft, std::string_view text) {
  draft += "\"";
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool plain = byte >= 0x20 && byte != '"' && byte != '\\';
    const std::size_t length = byte < 0x80 ? (plain ? 1 : 0) : SequenceLength(text.substr(at));
    if (length > 0) {
      at += length;
      continue;
    }
    const std::string_view hex = "0123456789abcdef";
    const char escape[] = {'\\', 'u', '0', '0', hex[byte / 16U], hex[byte % 16U]};
    draft += text.substr(copied, at - copied);
    draft += byte < 0x80 ? std::string_view(escape, sizeof escape) : "\\ufffd";
    copied = ++at;
  }
  draft += text.substr(copied);
  draft += "\"";
}

// Writes some JSON and then a number, or nothing if the number is not finite. The JSON is a literal, since
// a copy whose size the compiler knows is several times faster.
template <class Draft, std::size_t Size>
void PutNumber(Draft& draft, const char (&before)[Size], double value) {
  if (!IsFinite(value)) return;
  char* place = Extend(draft, Size + sizeof value);
  if (place == nullptr) return;
  std::memcpy(place, before, Size - 1);
  place[Size - 1] = kNumberFollows;
  std::memcpy(place + Size, &value, sizeof value);
}

// Each PutMember writes `,"name":value`. A number that is not finite is left out.
template <class Draft>
void PutMember(Draft& draft, std::string_view name, double value) {
  if (!IsFinite(value)) return;
  draft += ",";
  PutText(draft, name);
  PutNumber(draft, ":", value);
}

template <class Draft>
void PutMember(Draft& draft, std::string_view name, std::string_view value) {
  draft += ",";
  PutText(draft, name);
  draft += ":";
  PutText(draft, value);
}

// Each of these takes items that each start with a comma.
inline std::string Object(const std::string& members) { return members.empty() ? "{}" : "{" + members.substr(1) + "}"; }
inline std::string List(const std::string& items) { return items.empty() ? "[]" : "[" + items.substr(1) + "]"; }

inline std::string TextList(const std::vector<std::string>& texts) {
  std::string items;
  for (const std::string& text : texts) {
    items += ",";
    PutText(items, text);
  }
  return List(items);
}

}  // namespace detail

// One road user's values at one moment. What is not set is not sampled. Set each name once.
// It holds 8 KiB: a number takes 13 bytes and the length of its name. It never allocates.
class Sample {
 public:
  // Gives a channel's value, such as "speed". NaN and the infinities are not sampled.
  Sample& Set(std::string_view channel, double value) {
    detail::PutMember(draft_, channel, value);
    return *this;
  }

  Sample& SetPosition(double x, double y, double z) {
    detail::PutNumber(draft_, R"(,"position_x":)", x);
    detail::PutNumber(draft_, R"(,"position_y":)", y);
    detail::PutNumber(draft_, R"(,"position_z":)", z);
    return *this;
  }

  // Gives the forward unit vector.
  Sample& SetDirection(double x, double y, double z) {
    detail::PutNumber(draft_, R"(,"direction_x":)", x);
    detail::PutNumber(draft_, R"(,"direction_y":)", y);
    detail::PutNumber(draft_, R"(,"direction_z":)", z);
    return *this;
  }

  // Gives "turn_signal", or one of Options::states. It may be set on every tick, since only changes are kept.
  Sample& SetState(std::string_view state, std::string_view value) {
    detail::PutMember(draft_, state, value);
    return *this;
  }

  // Gives the gear: -1 for reverse, 0 for neutral, or 1 and up.
  Sample& SetGear(int gear) {
    char digits[16];
    const char* end = std::to_chars(digits, digits + sizeof digits, gear).ptr;
    return SetState("gear", {digits, static_cast<std::size_t>(end - digits)});
  }

 private:
  friend class Drive;
  detail::FixedDraft<8192> draft_;
};

// Anything else that is worth keeping about a session or a road user. Set each name once.
class Metadata {
 public:
  Metadata& Set(std::string_view name, double value) {
    detail::PutMember(members_, name, value);
    return *this;
  }

  Metadata& Set(std::string_view name, std::string_view value) {
    detail::PutMember(members_, name, value);
    return *this;
  }

  Metadata& Set(std::string_view name, const Metadata& value) {
    members_ += ",";
    detail::PutText(members_, name);
    members_ += ":" + detail::Object(value.members_);
    return *this;
  }

 private:
  friend class Drive;
  std::string members_;
};

// Declares a channel of your own, or changes a standard one. What is left out takes its default.
struct Channel {
  std::string name{};
  std::string unit{};
  std::optional<double> tolerance{};  // how far the curve may be from a sample; 0 is exact
  std::optional<bool> angle{};        // whether it is in degrees that wrap round
  std::optional<bool> rest{};         // whether the curve is exactly 0 wherever the samples stay at 0
  std::optional<double> minimum{};
  std::optional<double> maximum{};
};

// The units and axes that the standard channels are given in.
enum class Frame : std::uint8_t { Tacho, Unreal, Unity };

// Describes a drive. Every field may be left as it is.
struct Options {
  std::string id;  // a GUID will do; the default is the date, the time and a random suffix
  std::string name;
  std::string driver;
  std::string scenario;
  std::string rig;
  Metadata metadata;
  // The kinds of mark that this simulator sends when they happen. Only those count as checked.
  std::vector<std::string> reports;
  std::string fork_id;      // a session that this drive continues...
  double fork_seconds = 0;  // ...from this time of that session

  Frame frame = Frame::Tacho;
  std::vector<Channel> channels;
  std::vector<std::string> states;

  std::string folder;  // the default is the agent's: $TACHO_LOGS, or else "logs" beside the default spool
  std::size_t buffer_bytes = std::size_t{16} << 20;  // how much may wait for the disk before lines are dropped
  bool wait_for_room = false;  // wait for a slow disk instead, as a simulator that outruns real time should
};

// What became of a drive.
struct Result {
  std::string id;
  std::string status;   // "complete", "interrupted", "refused" or "deleted"
  std::string verdict;  // "passed" or "failed", or empty if there is no score
  std::optional<double> score;
  int faults = 0;
  std::int64_t samples = 0;
  std::string url;    // the session's page
  std::string error;  // why it was refused, or what is wrong with its log
  // Why a drive that was saved has no score, or empty.
  std::string why_no_score;
};

namespace detail {

// What differs between systems. A function that fails returns a negative number and sets errno.
#ifdef _WIN32

inline constexpr std::string_view kSeparators = "/\\";
inline constexpr unsigned kUtf8 = 65001;

inline std::wstring Wide(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(static_cast<std::size_t>(MultiByteToWideChar(kUtf8, 0, text.data(), size, wide.data(), size)));
  return wide;
}

inline std::string Narrow(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  const int size = static_cast<int>(wide.size());
  const int length = WideCharToMultiByte(kUtf8, 0, wide.data(), size, text.data(), 3 * size, nullptr, nullptr);
  text.resize(static_cast<std::size_t>(length));
  return text;
}

inline constexpr unsigned long kLongestPath = 32768;

inline std::string Variable(const char* name) {
  std::wstring value(kLongestPath, L'\0');
  value.resize(GetEnvironmentVariableW(Wide(name).c_str(), value.data(), kLongestPath));
  return Narrow(value);
}

inline std::string Absolute(const std::string& path) {
  std::wstring full(kLongestPath, L'\0');
  return _wfullpath(full.data(), Wide(path).c_str(), kLongestPath) != nullptr ? Narrow(full.c_str()) : path;
}

inline std::string LocalDataFolder() { return Variable("LocalAppData"); }

inline int OpenNew(const std::string& path) {
  int file = -1;
  const int flags = _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT;
  return _wsopen_s(&file, Wide(path).c_str(), flags, _SH_DENYNO, _S_IREAD | _S_IWRITE) == 0 ? file : -1;
}

// Lets others replace or delete the file while it is open, which the C library's own open does not.
inline int OpenToRead(const std::string& path) {
  const unsigned long generic_read = 0x80000000;
  const unsigned long share_all = 7;
  const unsigned long open_existing = 3;
  void* handle = CreateFileW(Wide(path).c_str(), generic_read, share_all, nullptr, open_existing, 0, nullptr);
  const auto number = reinterpret_cast<std::intptr_t>(handle);
  return number == -1 ? -1 : _open_osfhandle(number, _O_RDONLY | _O_NOINHERIT);
}

inline int ReadSome(int file, char* bytes, unsigned size) { return _read(file, bytes, size); }
inline int WriteSome(int file, const char* bytes, unsigned size) { return _write(file, bytes, size); }
inline int SyncToDisk(int file) { return _commit(file); }
inline int CloseDescriptor(int file) { return _close(file); }
inline int Unlink(const std::string& path) { return _wunlink(Wide(path).c_str()); }
inline int MakeFolder(const std::string& path) { return _wmkdir(Wide(path).c_str()); }
inline int ProcessId() { return _getpid(); }
inline void ToUtc(std::time_t time, std::tm& parts) { gmtime_s(&parts, &time); }

// A mutex with a condition variable. Some builds of MinGW lack the standard ones.
class Monitor {
 public:
  void Lock() { AcquireSRWLockExclusive(Mutex()); }
  void Unlock() { ReleaseSRWLockExclusive(Mutex()); }
  void Wait(unsigned milliseconds) { SleepConditionVariableSRW(Condition(), Mutex(), milliseconds, 0); }
  void WakeAll() { WakeAllConditionVariable(Condition()); }

 private:
  _RTL_SRWLOCK* Mutex() { return reinterpret_cast<_RTL_SRWLOCK*>(&mutex_); }
  _RTL_CONDITION_VARIABLE* Condition() { return reinterpret_cast<_RTL_CONDITION_VARIABLE*>(&condition_); }
  void* mutex_ = nullptr;
  void* condition_ = nullptr;
};

// Calls a task's Run. Unlike std::thread, it does not throw when the system has no thread to give.
template <class Task>
class Thread {
 public:
  bool Start(Task* task) {
    handle_ = reinterpret_cast<void*>(_beginthreadex(nullptr, 0, Main, task, 0, nullptr));
    return handle_ != nullptr;
  }

  void Join() {
    const unsigned long forever = 0xFFFFFFFF;
    WaitForSingleObject(handle_, forever);
    CloseHandle(handle_);
  }

 private:
  static unsigned __stdcall Main(void* task) {
    static_cast<Task*>(task)->Run();
    return 0;
  }
  void* handle_ = nullptr;
};

#else

inline constexpr std::string_view kSeparators = "/";

inline std::string Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way to read one
  return value != nullptr ? value : "";
}

inline std::string Absolute(const std::string& path) {
  char current[4096];
  return path[0] == '/' || getcwd(current, sizeof current) == nullptr ? path : current + ("/" + path);
}

inline std::string LocalDataFolder() {
  const std::string home = Variable("HOME");
#ifdef __APPLE__
  return home.empty() ? "" : home + "/Library/Application Support";
#else
  std::string state = Variable("XDG_STATE_HOME");
  if (state.empty() && !home.empty()) state = home + "/.local/state";
  return state;
#endif
}

inline int OpenNew(const std::string& path) {
  return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}
inline int OpenToRead(const std::string& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }
inline int ReadSome(int file, char* bytes, unsigned size) { return static_cast<int>(read(file, bytes, size)); }
inline int WriteSome(int file, const char* bytes, unsigned size) { return static_cast<int>(write(file, bytes, size)); }
inline int SyncToDisk(int file) { return fsync(file); }
inline int CloseDescriptor(int file) { return close(file); }
inline int Unlink(const std::string& path) { return unlink(path.c_str()); }
inline int MakeFolder(const std::string& path) { return mkdir(path.c_str(), 0777); }
inline int ProcessId() { return getpid(); }
inline void ToUtc(std::time_t time, std::tm& parts) { gmtime_r(&time, &parts); }

// A mutex with a condition variable.
class Monitor {
 public:
  void Lock() { mutex_.lock(); }
  void Unlock() { mutex_.unlock(); }
  void WakeAll() { condition_->notify_all(); }

  void Wait(unsigned milliseconds) {
    std::unique_lock<std::mutex> held(mutex_, std::adopt_lock);
    condition_->wait_for(held,
                         std::chrono::milliseconds(milliseconds));  // NOLINT(bugprone-spuriously-wake-up-functions)
    held.release();
  }

  Monitor() = default;
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  // After fork(), the child would wait for ever for the parent's writer to leave the condition variable.
  ~Monitor() {
    if (process_ == ProcessId()) delete condition_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable* condition_ = new std::condition_variable;
  int process_ = ProcessId();
};

// Calls a task's Run. Unlike std::thread, it does not throw when the system has no thread to give.
template <class Task>
class Thread {
 public:
  bool Start(Task* task) { return pthread_create(&handle_, nullptr, Main, task) == 0; }
  void Join() { pthread_join(handle_, nullptr); }

 private:
  static void* Main(void* task) {
    static_cast<Task*>(task)->Run();
    return nullptr;
  }
  pthread_t handle_{};
};

#endif

class Hold {
 public:
  explicit Hold(Monitor& monitor) : monitor_(monitor) { monitor_.Lock(); }
  ~Hold() { monitor_.Unlock(); }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

 private:
  Monitor& monitor_;
};

template <class Clock>
double SecondsOn() {
  const auto time = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now().time_since_epoch());
  return static_cast<double>(time.count()) / 1e6;
}

inline double UnixSeconds() { return SecondsOn<std::chrono::system_clock>(); }
inline double SteadySeconds() { return SecondsOn<std::chrono::steady_clock>(); }

// Waits on a monitor that the caller holds, until done() is true or the seconds have passed.
template <class Condition>
void WaitUntil(Monitor& monitor, double seconds, Condition done) {
  const double deadline = SteadySeconds() + seconds;
  double left = seconds;
  while (left > 0 && !done()) {
    monitor.Wait(left > 1 ? 1000 : static_cast<unsigned>(left * 1000) + 1);
    left = deadline - SteadySeconds();
  }
}

inline std::string Cannot(const char* verb, const std::string& path, int code) {
  return std::string("cannot ") + verb + " " + path + ": " + std::generic_category().message(code);
}

// Returns the folder that the agent follows by default, or nothing if the environment names none.
inline std::string DefaultFolder() {
  std::string logs = Variable("TACHO_LOGS");
  if (!logs.empty()) return logs;
  const std::string spool = Variable("TACHO_SPOOL");
  if (!spool.empty()) {
    const std::size_t parent_end = spool.find_last_of(kSeparators, spool.find_last_not_of(kSeparators));
    return spool.substr(0, parent_end == std::string::npos ? 0 : parent_end + 1) + "logs";
  }
  const std::string local = LocalDataFolder();
  return local.empty() ? "" : local + "/tacho/logs";
}

// Makes a folder and its parents. Returns 0, or the errno of the first that could not be made.
inline int MakeFolders(const std::string& folder) {
  if (MakeFolder(folder) == 0 || errno == EEXIST) return 0;
  const int code = errno;
  const std::size_t parent_end = folder.find_last_of(kSeparators);
  if (code != ENOENT || parent_end == std::string::npos || parent_end == 0) return code;
  const int parent_code = MakeFolders(folder.substr(0, parent_end));
  if (parent_code != 0) return parent_code;
  return MakeFolder(folder) == 0 || errno == EEXIST ? 0 : errno;
}

inline std::string RandomName(std::size_t length) {
  const std::string_view letters = "abcdefghijklmnopqrstuvwxyz234567";
  std::random_device random;
  std::string name;
  while (name.size() < length) name += letters[random() % letters.size()];
  return name;
}

inline std::string NewId() {
  std::tm now{};
  ToUtc(std::time(nullptr), now);
  char text[32];
  return std::string(text, std::strftime(text, sizeof text, "%Y%m%d-%H%M%S-", &now)) + RandomName(8);
}

// The id of a session or a road user, in lower case and without braces. It is empty if the text is no id.
class Id {
 public:
  explicit Id(std::string_view text) {
    if (text.size() > 2 && text.front() == '{' && text.back() == '}') text = text.substr(1, text.size() - 2);
    if (text.size() > sizeof letters_) return;
    for (std::size_t i = 0; i < text.size(); i++) {
      const char c = text[i] >= 'A' && text[i] <= 'Z' ? static_cast<char>(text[i] - 'A' + 'a') : text[i];
      const bool allowed = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (i > 0 && (c == '_' || c == '-'));
      if (!allowed) return;
      letters_[i] = c;
    }
    if (!IsDevice({letters_, text.size()})) size_ = text.size();
  }

  std::string_view View() const { return {letters_, size_}; }
  bool Valid() const { return size_ > 0; }

  static std::string Complaint(std::string_view text) {
    return "the id \"" + std::string(text) +
           "\" must be 1 to 64 of a-z, 0-9, _ and -, start with a letter or digit, and not name a Windows device";
  }

 private:
  static bool IsDevice(std::string_view id) {
    if (id.size() == 4 && id[3] >= '0' && id[3] <= '9') return id.substr(0, 3) == "com" || id.substr(0, 3) == "lpt";
    return id == "con" || id == "prn" || id == "aux" || id == "nul";
  }
  char letters_[64] = {};
  std::size_t size_ = 0;
};

// Appends the JSON that a draft stands for. Each number gets the fewest digits that read back exactly.
inline void Expand(std::string_view draft, std::string& json) {
  for (std::size_t at = draft.find(kNumberFollows); at != std::string_view::npos; at = draft.find(kNumberFollows)) {
    double value = 0;
    std::memcpy(&value, draft.data() + at + 1, sizeof value);
    char digits[32];
    json += draft.substr(0, at);
    json.append(digits, static_cast<std::size_t>(std::to_chars(digits, digits + sizeof digits, value).ptr - digits));
    draft.remove_prefix(at + 1 + sizeof value);
  }
  json += draft;
}

// Reads the agent's result, which is a JSON object with nothing nested.
class ResultReader {
 public:
  explicit ResultReader(std::string_view json) : rest_(json) {}

  // Returns the result if it is whole, and is about this drive and all of its log.
  std::optional<Result> Read(const std::string& drive, std::uint64_t log_bytes) {
    Result result;
    if (!Take('{')) return std::nullopt;
    do {
      if (!Take('"')) return std::nullopt;
      const std::string name = RestOfText();
      if (!Take(':')) return std::nullopt;
      if (Take('"')) {
        const std::string text = RestOfText();
        if (name == "drive" && !text.empty() && text != drive) return std::nullopt;
        if (name == "id") result.id = text;
        if (name == "status") result.status = text;
        if (name == "verdict") result.verdict = text;
        if (name == "url") result.url = text;
        if (name == "error") result.error = text;
        if (name == "why_no_score") result.why_no_score = text;
      } else if (const std::optional<double> number = Number()) {
        if (name == "log_bytes" && *number < static_cast<double>(log_bytes)) return std::nullopt;
        if (name == "score") result.score = number;
        if (name == "faults") result.faults = static_cast<int>(*number);
        if (name == "samples") result.samples = static_cast<std::int64_t>(*number);
      }
    } while (Take(','));
    if (!Take('}') || result.status.empty()) return std::nullopt;
    return result;
  }

 private:
  std::string_view Next(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool Take(char wanted) {
    Next(rest_.find_first_not_of(" \t\r\n"));
    return !rest_.empty() && rest_[0] == wanted && !Next(1).empty();
  }

  // Returns nothing for null, true and false. The point is taken out, since strtod wants the locale's own.
  std::optional<double> Number() {
    std::string digits(Next(rest_.find_first_of(",}")));
    if (digits.find_first_of("0123456789") == std::string::npos) return std::nullopt;
    long exponent = 0;
    if (const std::size_t at = digits.find_first_of("eE"); at != std::string::npos) {
      exponent = std::strtol(digits.c_str() + at + 1, nullptr, 10);
      digits.resize(at);
    }
    if (const std::size_t at = digits.find('.'); at != std::string::npos) {
      digits.erase(at, 1);
      exponent -= static_cast<long>(digits.size() - at);
    }
    return std::strtod((digits + "e" + std::to_string(exponent)).c_str(), nullptr);
  }

  std::string RestOfText() {
    std::string text;
    for (;;) {
      text += Next(rest_.find_first_of("\"\\"));
      if (Next(1) != "\\") return text;
      const std::string_view escape = Next(1);
      const std::size_t control = std::string_view("bfnrt").find(escape);
      if (escape == "u") {
        PutUtf8(text, EscapedCode());
      } else {
        text += control == std::string_view::npos ? escape : std::string_view("\b\f\n\r\t").substr(control, 1);
      }
    }
  }

  unsigned long EscapedCode() {
    const auto hex = [this] { return std::strtoul(std::string(Next(4)).c_str(), nullptr, 16); };
    const unsigned long code = hex();
    if (code < 0xD800 || code > 0xDBFF || rest_.substr(0, 2) != "\\u") return code;
    Next(2);
    return 0x10000 + ((code & 0x3FF) << 10) + (hex() & 0x3FF);
  }

  static void PutUtf8(std::string& text, unsigned long code) {
    const unsigned long first_bits[] = {0, 0xC0, 0xE0, 0xF0};
    int more = 0;
    for (const unsigned long limit : {0x80UL, 0x800UL, 0x10000UL}) more += code >= limit ? 1 : 0;
    text += static_cast<char>(first_bits[more] | (code >> (6 * more)));
    while (more-- > 0) text += static_cast<char>(0x80 | ((code >> (6 * more)) & 0x3F));
  }

  std::string_view rest_;
};

// Returns a file's content, or nothing if it cannot be read.
inline std::string ReadWhole(const std::string& path) {
  std::string content;
  const int file = OpenToRead(path);
  if (file < 0) return content;
  char bytes[4096];
  for (int size = 0; (size = ReadSome(file, bytes, sizeof bytes)) > 0;) {
    content.append(bytes, static_cast<std::size_t>(size));
  }
  CloseDescriptor(file);
  return content;
}

// Chooses the ticks that get a timestamp, so that straight lines between those follow the simulator's clock.
class Stamper {
 public:
  // Takes a tick. Writes a whole line for the tick before it if that needs one, and returns whether this one does.
  template <class Draft>
  bool Tick(double time, double wall, Draft& draft) {
    const Moment now{time, wall};
    if (started_ && time <= previous_.time) return false;
    // The steps of one frame, or of a simulator that outruns real time, come too close to be told apart in a video.
    const double waited = std::fabs(wall - stamped_.wall);
    const bool slipped = started_ && waited >= kLeastWait && (HasSlipped(previous_) || HasSlipped(now));
    if (slipped) StampPrevious(draft);
    const bool stamp = !started_ || slipped || waited >= kLongestWait;
    if (stamp) stamped_ = now;
    previous_ = now;
    started_ = true;
    return stamp;
  }

  // Writes a whole line for the latest tick, unless that has its timestamp.
  template <class Draft>
  void StampPrevious(Draft& draft) {
    if (previous_.time <= stamped_.time) return;
    PutNumber(draft, R"({"time":)", previous_.time);
    PutNumber(draft, R"(,"timestamp":)", previous_.wall);
    draft += "}\n";
    stamped_ = previous_;
  }

  bool Started() const { return started_; }

 private:
  static constexpr double kLeastWait = 0.02;
  static constexpr double kLongestWait = 1;
  static constexpr double kMostSlip = 0.025;

  struct Moment {
    double time;
    double wall;
  };

  bool HasSlipped(Moment moment) const {
    return std::fabs((moment.wall - stamped_.wall) - (moment.time - stamped_.time)) > kMostSlip;
  }

  bool started_ = false;
  Moment previous_{};
  Moment stamped_{};
};

// A queue of lines, and the thread that writes them to a log and then waits for the agent's result.
// Open and Close must not be called at the same time. All else may be called at any time.
class Writer {
 public:
  // Creates the log, writes its first line, and starts the thread.
  bool Open(const std::string& stem, const std::string& drive, const std::string& first_line, const Options& options) {
    path_ = stem + ".jsonl";
    result_path_ = stem + ".result.json";
    drive_ = drive;
    file_ = OpenNew(path_);
    if (file_ < 0) return Fail(Cannot("create", path_, errno));
    written_ = 0;
    unwritten_.clear();
    Expand(first_line, unwritten_);
    std::string error;
    if (Unlink(result_path_) < 0 && errno != ENOENT) error = Cannot("remove", result_path_, errno);
    if (error.empty()) error = WriteOut();

    const Hold hold(monitor_);
    if (error.empty() && !thread_.Start(this)) error = "cannot start a thread";
    error_ = error;
    if (!error.empty()) {
      CloseDescriptor(file_);
      Unlink(path_);
      return false;
    }
    capacity_ = options.buffer_bytes;
    wait_for_room_ = options.wait_for_room;
    for (std::string* buffer : {&queue_, &taken_}) {
      buffer->reserve(capacity_);
      // The first use of a page of memory is slow, so the part that a healthy drive needs is used here.
      buffer->resize(capacity_ / 16);
      buffer->clear();
    }
    lost_ = 0;
    running_ = recording_ = true;
    full_ = failing_ = end_tried_ = on_disk_ = closing_ = false;
    return true;
  }

  // Queues a line, given in parts. Returns false if it was dropped, or if the disk is failing.
  bool Append(std::initializer_list<std::string_view> parts) {
    std::size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    const Hold hold(monitor_);
    const auto fits = [&] { return queue_.size() + size <= capacity_; };
    while (wait_for_room_ && recording_ && !failing_ && !fits() && !queue_.empty()) {
      hurry_ = true;
      monitor_.WakeAll();
      monitor_.Wait(1000);
    }
    if (!recording_) return NotRecording();
    // Once a line is dropped, so are the rest until the queue is taken. That makes one hole, and not many.
    if (full_ || !fits()) {
      if (!full_ && !failing_) error_ = "lines were dropped, since " + path_ + " is not written fast enough";
      full_ = true;
      lost_++;
      return false;
    }
    for (const std::string_view part : parts) {
      if (!part.empty()) queue_ += part;
    }
    if (!hurry_ && queue_.size() > capacity_ / 4) {
      hurry_ = true;
      monitor_.WakeAll();
    }
    return !failing_;
  }

  // Queues the last lines, for which there is always room.
  bool End(const std::string& last_lines) {
    const Hold hold(monitor_);
    if (!recording_) return NotRecording();
    recording_ = false;
    last_lines_ = last_lines;
    hurry_ = true;
    monitor_.WakeAll();
    return true;
  }

  // Waits until the system has the last line, or the disk has refused it.
  bool AwaitEnd() {
    const Hold hold(monitor_);
    WaitUntil(monitor_, kLongestEnd, [this] { return end_tried_; });
    if (!end_tried_ && !failing_) error_ = path_ + " is slow to write, and does not have the drive's end yet";
    return end_tried_ && !failing_;
  }

  // Stops the thread, after End. Returns whether the log is on the disk to its last line.
  bool Close() {
    {
      const Hold hold(monitor_);
      if (!running_) return on_disk_;
      closing_ = true;
      monitor_.WakeAll();
    }
    thread_.Join();
    const Hold hold(monitor_);
    running_ = false;
    for (std::string* buffer : {&queue_, &taken_, &unwritten_}) std::string().swap(*buffer);
    monitor_.WakeAll();
    return on_disk_;
  }

  // Each of these notes an error and returns false. Lose also counts a line that is left out because of it.
  bool Fail(const std::string& error) {
    const Hold hold(monitor_);
    error_ = error;
    return false;
  }

  bool Lose(const std::string& error) {
    const Hold hold(monitor_);
    error_ = error;
    lost_++;
    return false;
  }

  bool Recording() {
    const Hold hold(monitor_);
    return recording_;
  }

  std::string Error() {
    const Hold hold(monitor_);
    return error_;
  }

  const Result* AwaitResult(double seconds) {
    const Hold hold(monitor_);
    WaitUntil(monitor_, seconds, [this] { return result_.has_value() || !running_; });
    return result_ ? &*result_ : nullptr;
  }

  void ForgetResult() {
    const Hold hold(monitor_);
    result_.reset();
  }

  // The thread.
  void Run() {
    WriteLog();
    for (bool done = false; !done;) {
      std::optional<Result> result = ResultReader(ReadWhole(result_path_)).Read(drive_, written_);
      const Hold hold(monitor_);
      if (on_disk_) result_ = std::move(result);
      monitor_.WakeAll();
      WaitUntil(monitor_, kResultEvery, [this] { return closing_ || result_.has_value(); });
      done = closing_ || result_.has_value();
    }
  }

 private:
  static constexpr double kWriteEvery = 0.2;
  static constexpr double kSyncEvery = 1;
  static constexpr double kAliveEvery = 1;
  static constexpr double kResultEvery = 0.05;
  static constexpr double kLongestEnd = 2;

  bool NotRecording() {
    if (error_.empty()) error_ = "no drive is being recorded";
    return false;
  }

  // Runs until the last line is on the disk, or until Close finds the disk still failing.
  void WriteLog() {
    double wrote_at = SteadySeconds();
    double synced_at = 0;
    bool has_end = false;
    bool done = false;
    for (bool last_try = false; !done && !last_try;) {
      last_try = AwaitWork();
      const double now = SteadySeconds();
      const std::uint64_t before = written_;
      // What the disk refused goes first. Until it has gone, new lines stay in the queue, which is bounded.
      std::string error = WriteOut();
      if (error.empty() && !has_end) {
        has_end = TakeQueue();
        if (unwritten_.empty() && now - wrote_at >= kAliveEvery) unwritten_ = "{}\n";
        error = WriteOut();
      }
      if (written_ > before) wrote_at = now;
      Report(error, has_end);
      if (error.empty() && (has_end || now - synced_at >= kSyncEvery)) {
        const bool synced = SyncToDisk(file_) == 0;
        if (!synced) Report(Cannot("sync", path_, errno), has_end);
        if (synced) synced_at = now;
        done = synced && has_end;
      }
    }
    CloseDescriptor(file_);
    const Hold hold(monitor_);
    on_disk_ = done;
  }

  // Returns whether Close has been called.
  bool AwaitWork() {
    const Hold hold(monitor_);
    WaitUntil(monitor_, kWriteEvery, [this] { return hurry_ || closing_; });
    hurry_ = failing_;
    if (failing_) WaitUntil(monitor_, kWriteEvery, [this] { return closing_; });
    return closing_;
  }

  // Moves the queue to unwritten_. Returns whether the last line was in it.
  bool TakeQueue() {
    std::string after;
    bool has_end = false;
    {
      const Hold hold(monitor_);
      queue_.swap(taken_);
      if (lost_ > 0) after = R"({"mark":"tacho.lost:)" + std::to_string(lost_) + " lines\"}\n";
      has_end = !recording_;
      if (has_end) after += last_lines_;
      lost_ = 0;
      full_ = hurry_ = false;
      monitor_.WakeAll();
    }
    Expand(taken_, unwritten_);
    Expand(after, unwritten_);
    taken_.clear();
    return has_end;
  }

  // Writes as much of unwritten_ as the disk takes, and keeps the rest, so that no line is torn.
  std::string WriteOut() {
    std::string error;
    std::size_t done = 0;
    while (done < unwritten_.size() && error.empty()) {
      const std::string_view piece = std::string_view(unwritten_).substr(done, std::size_t{1} << 20);
      const int size = WriteSome(file_, piece.data(), static_cast<unsigned>(piece.size()));
      if (size > 0) {
        done += static_cast<std::size_t>(size);
      } else if (size == 0 || errno != EINTR) {
        error = Cannot("write", path_, size == 0 ? ENOSPC : errno);
      }
    }
    unwritten_.erase(0, done);
    written_ += done;
    return error;
  }

  void Report(const std::string& error, bool has_end) {
    const Hold hold(monitor_);
    failing_ = !error.empty();
    if (failing_) error_ = error;
    if (has_end || (failing_ && !recording_)) end_tried_ = true;
    monitor_.WakeAll();
  }

  // The monitor guards these.
  Monitor monitor_;
  std::string queue_;
  std::string last_lines_;
  std::string error_;
  std::optional<Result> result_;
  std::size_t capacity_ = 0;
  std::uint64_t lost_ = 0;  // lines that were left out, and that the log does not tell of yet
  bool wait_for_room_ = false;
  bool running_ = false;    // the thread is started and not yet joined
  bool recording_ = false;  // between Open and End
  bool hurry_ = false;      // the thread should not wait for its next turn
  bool full_ = false;       // a line did not fit in the queue
  bool failing_ = false;    // the last write or sync failed
  bool end_tried_ = false;  // a write has succeeded or failed since End
  bool on_disk_ = false;    // the last line is synced
  bool closing_ = false;

  // While the thread runs, it alone changes these.
  Thread<Writer> thread_;
  std::string path_;
  std::string result_path_;
  std::string drive_;
  std::string taken_;
  std::string unwritten_;
  std::uint64_t written_ = 0;
  int file_ = -1;
};

}  // namespace detail

// Records one drive at a time. Its methods may be called from any thread.
//
// A method that returns false has met trouble, and Error says what. While the disk is full, recording returns
// false but keeps what fits in the buffer. A line that is left out is marked on the session, which gets no pass.
class Drive {
 public:
  Drive() {
    Registry& registry = Drives();
    const detail::Hold hold(registry.monitor);
    next_ = registry.first;
    registry.first = this;
  }

  ~Drive() {
    Close();
    Registry& registry = Drives();
    const detail::Hold hold(registry.monitor);
    Drive** link = &registry.first;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  Drive(const Drive&) = delete;
  Drive& operator=(const Drive&) = delete;

  // Creates the log. It waits for the disk, so call it while loading. It may be called again after End.
  bool Start(const Options& options = {}) {
    const detail::Hold hold(starting_);
    if (writer_.Recording()) return writer_.Fail("the drive before this one has not ended");
    writer_.Close();
    writer_.ForgetResult();

    const detail::Id id(options.id.empty() ? detail::NewId() : options.id);
    if (!id.Valid()) return writer_.Fail(detail::Id::Complaint(options.id));
    if (!options.fork_id.empty()) {
      if (!detail::Id(options.fork_id).Valid()) return writer_.Fail(detail::Id::Complaint(options.fork_id));
      const bool in_range = options.fork_seconds >= 0 && options.fork_seconds <= 7 * 24 * 3600;
      if (!in_range) return writer_.Fail("the time of a fork must be between 0 and 7 days");
    }
    std::string folder = options.folder.empty() ? detail::DefaultFolder() : options.folder;
    if (folder.empty()) return writer_.Fail("there is no default folder for logs, so name one or set TACHO_LOGS");
    folder = detail::Absolute(folder);
    // Windows refuses to make the root of a drive or a share, though a log can go there.
    const int folder_code = detail::MakeFolders(folder);

    const std::string token = detail::RandomName(20);
    const detail::Hold hold_ticks(ticking_);
    if (!writer_.Open(folder + "/" + std::string(id.View()), token, FirstLine(options, id, token), options)) {
      return folder_code != 0 && writer_.Fail(detail::Cannot("create", folder, folder_code));
    }
    id_ = id.View();
    stamper_ = {};
    process_ = detail::ProcessId();
    return true;
  }

  // Copies the trainee's sample, and empties it. The time is the simulator's own clock in seconds, from any zero.
  // It does no I/O, and does not allocate.
  bool Record(double time, Sample& sample) { return Queue(time, {}, sample); }

  // Declares another road user, at any time of the drive. A trailer has its lorry as its parent.
  bool AddRoadUser(std::string_view id, std::string_view name = {}, const Metadata& metadata = {},
                   std::string_view parent = {}) {
    std::string members;
    if (!PutId(members, "id", id)) return false;
    if (!parent.empty() && !PutId(members, "parent", parent)) return false;
    if (!name.empty()) detail::PutMember(members, "name", name);
    if (!metadata.members_.empty()) members += ",\"metadata\":" + detail::Object(metadata.members_);
    return writer_.Append({"{\"road_user\":", detail::Object(members), "}\n"});
  }

  // Is Record for another road user, who is in the scene for as long as it has samples.
  bool RecordRoadUser(double time, std::string_view id, Sample& sample) {
    detail::FixedDraft<96> whose;
    if (PutId(whose, "road_user", id)) return Queue(time, whose.View(), sample);
    sample.draft_.Clear();
    return false;
  }

  // Notes a moment, such as a "collision", at the time of the trainee's latest sample.
  bool Mark(std::string_view kind, std::string_view label = {}) { return QueueMark({}, kind, label); }

  // Notes a moment at any time so far. It is the trainee's, unless a road user is named.
  bool MarkAt(double time, std::string_view kind, std::string_view label = {}, std::string_view road_user = {}) {
    if (!detail::IsFinite(time)) return writer_.Lose("a time is not a finite number");
    std::string members;
    detail::PutMember(members, "time", time);
    if (!road_user.empty() && !PutId(members, "road_user", road_user)) return false;
    return QueueMark(members, kind, label);
  }

  // Ends the drive. The tag "failed" fails it whatever its score. It waits up to 2 s for the last lines to be
  // written, though not synced, so the program may exit in any way once it has returned true.
  bool End(const std::vector<std::string>& tags = {}) { return QueueEnd("", tags) && writer_.AwaitEnd(); }

  // Is End for a drive that was given up. It gets no score.
  bool Interrupt(const std::vector<std::string>& tags = {}) {
    return QueueEnd(kInterrupted, tags) && writer_.AwaitEnd();
  }

  // Returns the result once the agent has written it, and null until then. It does no I/O, so it can be called
  // on every frame. The result lasts until the next Start.
  const Result* Poll() { return writer_.AwaitResult(0); }

  // Is Poll for a program that can wait.
  const Result* Wait(double seconds) { return writer_.AwaitResult(seconds); }

  // Interrupts a drive that has not ended, and stops looking for its result. Returns whether the log is on the
  // disk to its end. The destructor and exit() call it. A DLL must call it before it is unloaded.
  bool Close() {
    // The child of a fork() has no writer, and must leave its parent's log alone.
    if (process_ != detail::ProcessId()) return false;
    const detail::Hold hold(starting_);
    if (writer_.Recording()) QueueEnd(kInterrupted, {});
    return writer_.Close();
  }

  // Returns the latest trouble since Start, or nothing if there has been none.
  std::string Error() { return writer_.Error(); }

  // Returns the session's id.
  std::string Id() {
    const detail::Hold hold(ticking_);
    return id_;
  }

 private:
  static constexpr const char* kInterrupted = ",\"interrupted\":true";

  // Every Drive there is, so that exit() can close those whose destructors it does not run.
  struct Registry {
    detail::Monitor monitor;
    Drive* first = nullptr;
  };

  static Registry& Drives() {
    // It is never destroyed, since a Drive may be destroyed after any other static object.
    static Registry* const registry = [] {
      static_cast<void>(std::atexit(CloseAll));
      return new Registry;
    }();
    return *registry;
  }

  static void CloseAll() {
    const detail::Hold hold(Drives().monitor);
    for (Drive* drive = Drives().first; drive != nullptr; drive = drive->next_) drive->Close();
  }

  static std::string Declaration(const Channel& channel) {
    std::string members;
    detail::PutMember(members, "name", channel.name);
    if (!channel.unit.empty()) detail::PutMember(members, "unit", channel.unit);
    if (channel.tolerance) detail::PutMember(members, "tolerance", *channel.tolerance);
    if (channel.angle) members += *channel.angle ? ",\"angle\":true" : ",\"angle\":false";
    if (channel.rest) members += *channel.rest ? ",\"rest\":true" : ",\"rest\":false";
    if (channel.minimum) detail::PutMember(members, "min", *channel.minimum);
    if (channel.maximum) detail::PutMember(members, "max", *channel.maximum);
    return detail::Object(members);
  }

  static std::string FirstLine(const Options& options, const detail::Id& id, const std::string& token) {
    std::string session;
    detail::PutMember(session, "id", id.View());
    detail::PutMember(session, "drive", token);
    if (!options.name.empty()) detail::PutMember(session, "name", options.name);
    if (!options.driver.empty()) detail::PutMember(session, "driver", options.driver);
    if (!options.scenario.empty()) detail::PutMember(session, "scenario", options.scenario);
    if (!options.rig.empty()) detail::PutMember(session, "rig", options.rig);
    if (!options.reports.empty()) session += ",\"reports\":" + detail::TextList(options.reports);
    if (!options.metadata.members_.empty()) session += ",\"metadata\":" + detail::Object(options.metadata.members_);
    if (!options.fork_id.empty()) {
      std::string members;
      detail::PutMember(members, "id", detail::Id(options.fork_id).View());
      members += ",\"t_us\":" + std::to_string(std::llround(options.fork_seconds * 1e6));
      session += ",\"fork\":" + detail::Object(members);
    }

    std::string line = ",\"session\":" + detail::Object(session);
    if (options.frame == Frame::Unreal) detail::PutMember(line, "frame", "unreal");
    if (options.frame == Frame::Unity) detail::PutMember(line, "frame", "unity");
    std::string channels;
    for (const Channel& channel : options.channels) channels += "," + Declaration(channel);
    if (!channels.empty()) line += ",\"channels\":" + detail::List(channels);
    if (!options.states.empty()) line += ",\"states\":" + detail::TextList(options.states);
    return detail::Object(line) + "\n";
  }

  template <class Draft>
  bool PutId(Draft& draft, std::string_view name, std::string_view text) {
    const detail::Id id(text);
    if (!id.Valid()) return writer_.Lose(detail::Id::Complaint(text));
    // Neither the name nor a valid id has anything to escape.
    draft += ",\"";
    draft += name;
    draft += "\":\"";
    draft += id.View();
    draft += "\"";
    return true;
  }

  // Queues a sample. `whose` is the member that names its road user, or empty for the trainee.
  bool Queue(double time, std::string_view whose, Sample& sample) {
    bool queued = false;
    if (!detail::IsFinite(time)) {
      writer_.Lose("a time is not a finite number");
    } else if (sample.draft_.Overflowed()) {
      writer_.Lose("a sample is over the limit of 8 KiB");
    } else {
      detail::FixedDraft<64> line_before;
      detail::FixedDraft<64> when;
      detail::PutNumber(when, R"({"time":)", time);
      const detail::Hold hold(ticking_);
      if (whose.empty() || !stamper_.Started()) {
        const double wall = detail::UnixSeconds();
        if (stamper_.Tick(time, wall, line_before)) detail::PutNumber(when, R"(,"timestamp":)", wall);
      }
      queued = writer_.Append({line_before.View(), when.View(), whose, sample.draft_.View(), "}\n"});
    }
    sample.draft_.Clear();
    return queued;
  }

  bool QueueMark(std::string members, std::string_view kind, std::string_view label) {
    std::string mark(kind);
    if (!label.empty()) mark.append(":").append(label);
    detail::PutMember(members, "mark", mark);
    return writer_.Append({detail::Object(members), "\n"});
  }

  bool QueueEnd(const char* members, const std::vector<std::string>& tags) {
    const detail::Hold hold(ticking_);
    std::string lines;
    stamper_.StampPrevious(lines);
    lines.append("{\"end\":true").append(members);
    if (!tags.empty()) lines += ",\"tags\":" + detail::TextList(tags);
    return writer_.End(lines + "}\n");
  }

  detail::Monitor starting_;  // held through Start and Close
  detail::Monitor ticking_;   // guards stamper_ and id_, and keeps the timestamps in the order of their lines
  detail::Stamper stamper_;
  std::string id_;
  detail::Writer writer_;
  std::atomic<int> process_{0};  // the process that called Start
  Drive* next_ = nullptr;
};

}  // namespace tacho

#endif  // TACHO_HPP_
