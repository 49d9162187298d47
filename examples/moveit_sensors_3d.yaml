# Use this as config/sensors_3d.yaml of your MoveIt package. The octomap then leaves out the node's filter_classes:
# set them to what the arm may touch, or what the planning scene models already. The default, floor, is the surface
# that the robot stands on, which for many arms is a table. Set filter_classes to "" unless the planning scene has it.
sensors: [labelled_camera]
labelled_camera:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /oneformer3d/filtered
  max_range: 3.0
  point_subsample: 1
  padding_offset: 0.05
  padding_scale: 1.0
  max_update_rate: 5.0
  filtered_cloud_topic: without_robot
