# A car that drives itself along its lane. Put your trainee's controls in place of drive().
extends VehicleBody

const LANE_X: float = -1.75
const MAX_ENGINE_FORCE: float = 1200.0
const MAX_BRAKE: float = 10.0
# How far the steering wheel turns for each degree of the road wheels.
const STEERING_RATIO: float = 15.0

# The pedals, from 0 to 1.
var throttle_pedal: float = 0.0
var brake_pedal: float = 0.0


func drive(wanted_speed: float) -> void:
	var too_slow_by: float = wanted_speed - speed()
	throttle_pedal = clamp(too_slow_by / 2.0, 0.0, 1.0)
	brake_pedal = clamp(-too_slow_by / 4.0, 0.0, 1.0)
	engine_force = throttle_pedal * MAX_ENGINE_FORCE
	brake = brake_pedal * MAX_BRAKE
	steering = clamp(-0.05 * lane_offset() - 0.5 * forward().x, -0.3, 0.3)


# A VehicleBody drives towards its own +Z, so its left is +X.
func forward() -> Vector3:
	return global_transform.basis.z


func speed() -> float:
	return linear_velocity.dot(forward())


func lane_offset() -> float:
	return translation.x - LANE_X


func steering_wheel_degrees() -> float:
	return rad2deg(steering) * STEERING_RATIO
