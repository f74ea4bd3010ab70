# OpenXC traces, whose steering is positive to the right and whose brake is on or off.
time: {column: timestamp, unit: s}
optional: true
channels:
  speed: {column: vehicle_speed, unit: km/h}
  steering: {column: steering_wheel_angle, unit: deg, scale: -1}
  throttle: {column: accelerator_pedal_position, unit: "%"}
  brake: {column: brake_pedal_status, map: {"true": "1", "false": "0"}}
  rpm: {column: engine_speed, unit: 1/min, tolerance: 25}
inputs:
  latitude: {column: latitude}
  longitude: {column: longitude}
states:
  gear: {column: transmission_gear_position}
  turn_signal: {column: turn_signal_status}
