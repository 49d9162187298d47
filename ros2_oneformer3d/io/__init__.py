"""Clouds as bytes and files, and pictures of them. Nothing here imports ROS."""
