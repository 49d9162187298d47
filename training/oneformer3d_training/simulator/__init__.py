"""Furnished rooms, and what a depth camera sees of them."""
