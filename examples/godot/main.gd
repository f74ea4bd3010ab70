# One short lesson: follow a lorry, stop, and see the verdict.
# It pauses once by itself, to show that the video stays in line. Space pauses it too.
extends Spatial

const DriveLog: GDScript = preload("res://drive_log.gd")
const Car: GDScript = preload("res://car.gd")

# Times are in seconds, and speeds in m/s.
const PAUSE_AT: float = 5.0
const PAUSE_FOR: float = 3.0
const BRAKE_AT: float = 7.0
const END_AT: float = 12.0
const SPEED_LIMIT: float = 13.9
const CRUISING_SPEED: float = 9.0
const LORRY_SPEED: float = 7.0
# The first frames are slow, since they compile the shaders. The drive starts after them.
const WARM_UP_FRAMES: int = 10

var _log: DriveLog = DriveLog.new()
# The simulator's clock. It counts steps of physics, so it stands still in a pause.
var _time: float = 0.0
var _has_paused: bool = false
var _has_ended: bool = false

onready var _car: Car = $Car
onready var _lorry: KinematicBody = $Lorry
onready var _message: Label = $Message


func _ready() -> void:
	_paint_centre_line()
	get_tree().paused = true
	for _frame in WARM_UP_FRAMES:
		yield(VisualServer, "frame_post_draw")
	get_tree().paused = false
	_start()


func _start() -> void:
	var error: int = _log.start(DriveLog.default_folder(), {
		"id": "godot-%d" % OS.get_system_time_msecs(),
		"name": "Following a lorry (simulated)",
		"driver": "autopilot",
		"scenario": "following",
		"reports": ["collision"],
	})
	if error != OK:
		_say("This drive is not recorded: its log cannot be written (error %d)." % error)
	_log.write({"road_user": {"id": "lorry", "name": "Lorry", "metadata": {"length_m": 7}}})
	_record()
	# warning-ignore:return_value_discarded
	_car.connect("body_entered", self, "_on_collision")
	# warning-ignore:return_value_discarded
	VisualServer.connect("frame_post_draw", self, "_on_frame_shown")


func _physics_process(delta: float) -> void:
	if get_tree().paused or _has_ended:
		return
	_time += delta
	$Clock.time = _time
	_car.drive(CRUISING_SPEED if _time < BRAKE_AT else 0.0)
	_lorry.translation.z += LORRY_SPEED * delta
	_record()

	if _time >= END_AT:
		_end()
	elif _time >= PAUSE_AT and not _has_paused:
		_has_paused = true
		_pause_for(PAUSE_FOR)


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_select"):
		get_tree().paused = not get_tree().paused


func _exit_tree() -> void:
	if not _has_ended:
		_log.end(true)


# Logs one step of physics: a line for the trainee, and one for each other road user.
func _record() -> void:
	_log.write({
		"time": _time,
		"position": _to_tacho(_car.translation),
		"direction": _to_tacho(_car.forward()),
		"speed": _car.speed(),
		"speed_limit": SPEED_LIMIT,
		"throttle": _car.throttle_pedal,
		"brake": _car.brake_pedal,
		"steering": _car.steering_wheel_degrees(),
		"lane_offset": _car.lane_offset(),
		"gear": "1",
	})
	_log.write({
		"time": _time,
		"road_user": "lorry",
		"position": _to_tacho(_lorry.translation),
		"direction": _to_tacho(_lorry.transform.basis.z),
		"speed": LORRY_SPEED,
	})


# Both are right-handed and in metres, but Godot has Y up and Tacho has Z up.
func _to_tacho(v: Vector3) -> Dictionary:
	return {"x": v.z, "y": v.x, "z": v.y}


func _on_collision(body: Node) -> void:
	if body == _lorry:
		_log.write({"time": _time, "mark": "collision:lorry"})


func _on_frame_shown() -> void:
	_log.frame_shown(_time)


func _pause_for(seconds: float) -> void:
	get_tree().paused = true
	_say("Paused")
	yield(get_tree().create_timer(seconds), "timeout")
	get_tree().paused = false
	_say("")


func _end() -> void:
	_has_ended = true
	_log.end()
	_say("Waiting for the result. Is tacho agent running?")
	var result: Dictionary = {}
	while result.empty():
		yield(get_tree().create_timer(0.2), "timeout")
		result = _log.poll_result()
	_say(_describe(result))


func _describe(result: Dictionary) -> String:
	if result.get("score") == null:
		var why: String = result.get("why_no_score", "")
		return "The drive is %s, with no score. %s\n%s" % [result["status"], why, result.get("error", "")]
	return "Score %d: %s\n%s" % [result["score"], result["verdict"], result["url"]]


func _say(text: String) -> void:
	_message.text = text
	print(text)


func _paint_centre_line() -> void:
	for i in range(1, 20):
		var dash: Spatial = $Dash.duplicate()
		dash.translation.z = i * 9.0
		add_child(dash)
