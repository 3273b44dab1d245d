"""Hamiltonian Monte Carlo for the logit and log links, with the latent classes summed out."""
