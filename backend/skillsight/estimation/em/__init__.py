"""Maximum likelihood or posterior mode estimation by accelerated EM with multiple starts.

A cell is one binomial outcome of the complete-data likelihood. The axis [cell] concatenates the item cells
[effect_node, latent_group] and, in a logistic structure, the attribute cells
[group, ability_node, attribute].
"""

from skillsight.estimation.em.engine import estimate_parameters

__all__ = ["estimate_parameters"]
