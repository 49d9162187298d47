<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile for a process that publishes clouds to best-effort subscribers: see docs/cameras.md.
     The stock shared-memory segment holds 512 kB, so a cloud overwrites itself before it is read.

     Fast DDS sends through the first shared-memory transport that it has, and this one comes before the stock one.
     Do not add a network transport here. ROS confines a process by replacing the built-in transports, and it would
     leave that one open. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
