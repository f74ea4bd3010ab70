time: {column: Timestamp, zone: UTC}
path: "Participant_{driver}/{scenario}_{meta.traffic}.txt"
frame: unity
channels:
  speed: {column: Speed, unit: km/h}
  steering: {column: Wheel, unit: deg, scale: -1}
  brake: {column: Brake, unit: "%"}
  lane_offset: {column: LaneOffset, unit: m, scale: -1}
  position_x: {column: PosX, unit: m}
  position_z: {column: PosZ, unit: m}
  speed_limit: {value: 80, unit: km/h}
mark: {column: Event}
road_users:
  lead:
    metadata: {length_m: 12}
    channels:
      position_x: {column: Truck1X}
      position_z: {column: Truck1Z}
  oncoming:
    metadata: {length_m: 12}
    channels:
      position_x: {column: Truck2X}
      position_z: {column: Truck2Z}
