"""The sampler of the partial-mastery model: Hamiltonian Monte Carlo on parameters and students jointly."""
