# CARLA's API: Unreal's axes in metres, and steer from -1 to 1, for which a lock is assumed.
time: {column: [time, timestamp, elapsed_seconds]}
frame: unreal
optional: true
steering_lock_deg: 450
channels:
  speed: {column: speed, unit: m/s}
  steering: {column: [steer, steering], unit: normalized, scale: -1}
  throttle: {column: throttle}
  brake: {column: brake}
  head_yaw: {column: head_yaw, unit: deg, scale: -1}
  head_pitch: {column: head_pitch, unit: deg}
  position_x: {column: [position_x, location_x, pos_x, x], unit: m}
  position_y: {column: [position_y, location_y, pos_y, y], unit: m}
  position_z: {column: [position_z, location_z, pos_z, z], unit: m}
  direction_x: {column: [direction_x, forward_x]}
  direction_y: {column: [direction_y, forward_y]}
  direction_z: {column: [direction_z, forward_z]}
  lane_offset: {column: lane_offset, unit: m, scale: -1}
  speed_limit: {column: speed_limit, unit: km/h}
inputs:
  yaw: {column: yaw, unit: deg}
  pitch: {column: pitch, unit: deg}
  quaternion_w: {column: [quaternion_w, rotation_w, qw]}
  quaternion_x: {column: [quaternion_x, rotation_x, qx]}
  quaternion_y: {column: [quaternion_y, rotation_y, qy]}
  quaternion_z: {column: [quaternion_z, rotation_z, qz]}
  velocity_x: {column: [velocity_x, vel_x, vx], unit: m/s}
  velocity_y: {column: [velocity_y, vel_y, vy], unit: m/s}
  velocity_z: {column: [velocity_z, vel_z, vz], unit: m/s}
states:
  gear: {column: gear}
  turn_signal: {column: turn_signal}
mark: {column: mark}
