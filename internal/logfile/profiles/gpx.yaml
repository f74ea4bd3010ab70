# The track points of a GPX file. Some receivers write one only every few seconds.
time: {column: time, zone: UTC}
max_gap_s: 10
optional: true
speed_from: position
channels:
  speed: {column: speed, unit: m/s}
inputs:
  latitude: {column: latitude, unit: deg}
  longitude: {column: longitude, unit: deg}
  altitude: {column: altitude, unit: m}
