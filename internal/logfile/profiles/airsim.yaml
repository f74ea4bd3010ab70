# airsim_rec.txt. Steering is from -1 to 1, for which a lock is assumed.
# A throttle below 0 slows the car, and the gear passes through 0 in each shift.
time: {column: TimeStamp, unit: ms}
frame: ned
steering_lock_deg: 450
optional: true
road_user: {column: VehicleName}
channels:
  speed: {column: Speed, unit: m/s}
  steering: {column: Steering, unit: normalized, scale: -1}
  throttle: {column: Throttle, unit: normalized, signed: true}
  brake: {column: Brake, unit: normalized}
  position_x: {column: POS_X, unit: m}
  position_y: {column: POS_Y, unit: m}
  position_z: {column: POS_Z, unit: m}
  rpm: {column: RPM, unit: 1/min, tolerance: 25}
inputs:
  quaternion_w: {column: Q_W}
  quaternion_x: {column: Q_X}
  quaternion_y: {column: Q_Y}
  quaternion_z: {column: Q_Z}
states:
  gear: {column: Gear, shift_s: 1}
