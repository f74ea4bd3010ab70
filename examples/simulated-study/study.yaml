channels:
  speed_kmh: {expr: speed * 3.6, unit: km/h}
measures:
  mean_kmh: {of: speed_kmh, stat: mean}
  eyes_off_s: {when: 'gaze_target != "road"', stat: time}
  gaze_sd: {of: gaze_azimuth, stat: sd}
regions:
  works: {polygon: [[-10, 300], [10, 300], [10, 600], [-10, 600]]}
  truck_brakes: {around: hazard, before: 0, after: 6}
steering_entropy: {baseline: {meta: {traffic: light}}}
