# CSV logs of Forza's Data Out feed. The game has no steering-wheel angle, so a lock is assumed.
time: {column: TimestampMS, unit: ms}
frame: unity
steering_lock_deg: 180
skip: {column: IsRaceOn, values: ["false", "0"]}
optional: true
channels:
  speed: {column: Speed, unit: m/s}
  steering: {column: Steer, unit: normalized, scale: -0.007874015748031496} # ±127
  throttle: {column: [Accelerator, Accel], unit: byte}
  brake: {column: Brake, unit: byte}
  position_x: {column: PositionX, unit: m}
  position_y: {column: PositionY, unit: m}
  position_z: {column: PositionZ, unit: m}
  rpm: {column: CurrentEngineRpm, unit: 1/min, tolerance: 25}
inputs:
  yaw: {column: Yaw, unit: rad}
  pitch: {column: Pitch, unit: rad}
states:
  gear: {column: Gear, map: {"0": "-1", "11": "0"}}
