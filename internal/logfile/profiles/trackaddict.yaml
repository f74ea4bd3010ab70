# TrackAddict's CSV. Its "Brake (calculated)" is worked out from the phone's motion, so it is no pedal.
time: {column: [UTC Time, Time], unit: s}
optional: true
channels:
  speed: {column: [Speed, Vehicle Speed], first: true}
  throttle: {column: [Accelerator Pedal, Throttle Position], unit: "%", first: true}
  rpm: {column: Engine Speed, unit: 1/min, tolerance: 25}
inputs:
  latitude: {column: Latitude}
  longitude: {column: Longitude}
