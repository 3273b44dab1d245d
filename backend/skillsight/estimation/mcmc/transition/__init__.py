"""Hamiltonian Monte Carlo for the transition structure, with the attributes summed out."""
