"""Parameter estimation: automatic options, validation, cost, and the engines `em`, `mcmc` and `jags`.

Each engine's module `engine` defines `estimate_parameters(model, encoded, options, progress)`.
"""
