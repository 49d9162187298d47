"""The node, its parameters and its messages: the only package that imports ROS."""
