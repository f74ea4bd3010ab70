# Writes one drive's log for `tacho agent`, and reads its result.
# This is the file to copy into a project of your own. The format is in docs/drive-log.md.
extends Reference

# A frame is logged as a pause if the next is more than this many seconds later, by either clock.
# After a slow frame, Godot's own clock leaps ahead to catch up.
const HITCH: float = 0.05
const FLUSH_EVERY_MS: int = 500

var _file: File = File.new()
# The log's path, without its extension.
var _path: String = ""
var _shown_time: float = 0.0
var _shown_at: float = 0.0
var _flushed_at: int = 0


# Returns the folder that the agent follows unless it is given --logs.
static func default_folder() -> String:
	if OS.get_environment("TACHO_LOGS") != "":
		return OS.get_environment("TACHO_LOGS")
	if OS.get_name() == "Windows":
		return OS.get_environment("LOCALAPPDATA").plus_file("tacho/logs")
	if OS.get_name() == "OSX":
		return OS.get_environment("HOME").plus_file("Library/Application Support/tacho/logs")
	if OS.get_environment("XDG_STATE_HOME") != "":
		return OS.get_environment("XDG_STATE_HOME").plus_file("tacho/logs")
	return OS.get_environment("HOME").plus_file(".local/state/tacho/logs")


# Starts a log, and returns OK or an error. The session needs an id that no other drive has.
func start(folder: String, session: Dictionary) -> int:
	_path = folder.plus_file(session["id"])
	var error: int = Directory.new().make_dir_recursive(folder)
	if error == OK:
		error = _file.open(_path + ".jsonl", File.WRITE)
	write({"session": session})
	return error


# Adds a line, such as a sample, a mark or a road user. With no open log it does nothing.
func write(line: Dictionary) -> void:
	if not _file.is_open():
		return
	_file.store_line(to_json(line))
	if OS.get_ticks_msec() - _flushed_at >= FLUSH_EVERY_MS:
		_file.seek_end()  # A seek empties the buffer. Godot 3.2 has no flush().
		_flushed_at = OS.get_ticks_msec()


# Call this after each frame has been drawn, also while the game is paused, with the time that
# the frame shows. It lines a video of the screen up, and tells the agent that the game is alive.
func frame_shown(time: float) -> void:
	var now: float = OS.get_system_time_msecs() / 1000.0
	if _shown_at > 0.0 and max(now - _shown_at, time - _shown_time) > HITCH:
		write({"time": _shown_time, "timestamp": now - 0.002})
	write({"time": time, "timestamp": now})
	_shown_time = time
	_shown_at = now


# Ends the drive. One that is interrupted gets no score.
func end(interrupted: bool = false) -> void:
	write({"end": true, "interrupted": interrupted})
	_file.close()


# Returns what has become of the drive, or an empty dictionary if that is not known yet.
func poll_result() -> Dictionary:
	var file: File = File.new()
	if file.open(_path + ".result.json", File.READ) != OK:
		return {}
	return parse_json(file.get_as_text())
