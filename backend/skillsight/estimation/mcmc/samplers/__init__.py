"""One chain class for each member of `Sampler`, and what those classes have in common."""
