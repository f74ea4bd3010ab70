# OpenDS's carData.txt. Steering is from -1 to 1 and positive to the left, and a lock is assumed.
time: {column: Time, unit: ms}
frame: opengl
steering_lock_deg: 450
optional: true
channels:
  speed: {column: Speed, unit: km/h}
  steering: {column: Steering Wheel Position, unit: normalized, scale: 1}
  throttle: {column: Gas Pedal Position, unit: normalized}
  brake: {column: Brake Pedal Position, unit: normalized}
  position_x: {column: Position x, unit: m}
  position_y: {column: Position y, unit: m}
  position_z: {column: Position z, unit: m}
