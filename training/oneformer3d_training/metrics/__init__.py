"""Accuracy measures. Each takes scenes one at a time, and keeps counts, never points."""
