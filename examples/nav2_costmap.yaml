# Merge this into your Nav2 parameters. The filtered cloud marks obstacles, so a noisy or sloping floor is none.
# It keeps what is under the ground too, and the voxel layer marks such points at its lowest level.
# The whole cloud clears, because rays to the floor are what shows that space is free.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, inflation_layer]
      voxel_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        origin_z: 0.0
        z_resolution: 0.125
        z_voxels: 16
        min_obstacle_height: -3.0
        max_obstacle_height: 2.0
        observation_sources: not_floor drops everything
        not_floor:
          topic: /oneformer3d/filtered
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: 0.03
          max_obstacle_height: 2.0
          obstacle_max_range: 3.0
          expected_update_rate: 1.0  # seconds of silence after which the costmap counts as stale
        drops:
          topic: /oneformer3d/filtered
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -3.0
          max_obstacle_height: -0.05
          obstacle_max_range: 3.0
        everything:
          topic: /oneformer3d/voxels
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.2
          max_obstacle_height: 2.0
          raytrace_max_range: 3.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.55
