"""Wristlab: an autograded course on recognising activity from a wrist accelerometer."""
