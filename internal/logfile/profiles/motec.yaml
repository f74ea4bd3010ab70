# MoTeC i2 and AiM CSV exports. The units come from the file's own row of them.
time: {column: Time}
optional: true
channels:
  speed: {column: [Ground Speed, Speed, Corr Speed, GPS Speed]}
  steering: {column: [Steering Angle, Steered Angle, SteerAngle, Steering Wheel Angle, Steering]}
  throttle: {column: [Throttle Pos, Driver Throttle Pos, Throttle Position, Throttle, PPS, TPS]}
  brake: {column: [Brake Pos, Brake]}
  rpm: {column: [Engine RPM, RPM, RPMS], unit: 1/min, tolerance: 25}
inputs:
  latitude: {column: GPS Latitude}
  longitude: {column: GPS Longitude}
states:
  gear: {column: Gear}
