# Racelogic's .vbo, whose positions are in minutes of arc, with west positive.
time: {column: time}
optional: true
channels:
  speed: {column: velocity, unit: km/h}
inputs:
  latitude: {column: lat, unit: arcmin}
  longitude: {column: long, unit: arcmin, scale: -1}
  altitude: {column: height, unit: m}
