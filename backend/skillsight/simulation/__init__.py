"""`simulate`: datasets with known profiles, from a Q-matrix and the user's parameters or from a fit."""

from skillsight.simulation.generation import Simulation, simulate

__all__ = ["Simulation", "simulate"]
