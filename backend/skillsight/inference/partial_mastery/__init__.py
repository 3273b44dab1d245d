"""Inference on students under partial mastery, at given draws of the parameters."""
