time: {column: timestamp, unit: ns}
channels:
  gaze_azimuth: {column: azimuth, unit: deg, tolerance: 0.5}
states:
  gaze_target: {column: target}
