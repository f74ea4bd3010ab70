# Unreal's units: centimetres, degrees, and right positive.
time: {column: [time, timestamp, elapsed_seconds]}
frame: unreal
optional: true
channels:
  speed: {column: speed, unit: cm/s}
  steering: {column: steering, unit: deg, scale: -1}
  throttle: {column: throttle}
  brake: {column: brake}
  head_yaw: {column: head_yaw, unit: deg, scale: -1}
  head_pitch: {column: head_pitch, unit: deg}
  position_x: {column: [position_x, location_x, pos_x, x], unit: cm}
  position_y: {column: [position_y, location_y, pos_y, y], unit: cm}
  position_z: {column: [position_z, location_z, pos_z, z], unit: cm}
  direction_x: {column: [direction_x, forward_x]}
  direction_y: {column: [direction_y, forward_y]}
  direction_z: {column: [direction_z, forward_z]}
  lane_offset: {column: lane_offset, unit: cm, scale: -1}
  speed_limit: {column: speed_limit, unit: cm/s}
inputs:
  yaw: {column: yaw, unit: deg}
  pitch: {column: pitch, unit: deg}
  quaternion_w: {column: [quaternion_w, rotation_w, qw]}
  quaternion_x: {column: [quaternion_x, rotation_x, qx]}
  quaternion_y: {column: [quaternion_y, rotation_y, qy]}
  quaternion_z: {column: [quaternion_z, rotation_z, qz]}
  velocity_x: {column: [velocity_x, vel_x, vx], unit: cm/s}
  velocity_y: {column: [velocity_y, vel_y, vy], unit: cm/s}
  velocity_z: {column: [velocity_z, vel_z, vz], unit: cm/s}
states:
  gear: {column: gear}
  turn_signal: {column: turn_signal}
mark: {column: mark}
