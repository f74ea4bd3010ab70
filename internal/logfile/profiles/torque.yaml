# Torque's trackLog.csv. The units come from its titles, and its clock is the phone's.
time: {column: Device Time}
max_gap_s: 10
optional: true
channels:
  speed: {column: [Speed (OBD), Speed (GPS), GPS Speed]}
  throttle: {column: [Relative Accelerator Pedal Position, Relative Throttle Position, Throttle Position(Manifold)], unit: "%"}
  rpm: {column: Engine RPM, unit: 1/min, tolerance: 25}
inputs:
  latitude: {column: Latitude}
  longitude: {column: Longitude}
