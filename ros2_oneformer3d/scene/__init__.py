"""What lasts from frame to frame: objects, their ids and the labelled map. Nothing here imports ROS."""
