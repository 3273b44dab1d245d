"""The limit up to which a sampler sums over profiles instead of sampling one attribute at a time."""

from skillsight.model import Model

# Up to this count, the better mixing of a sum over profiles outweighs its cost.
MAX_SUMMED_PROFILES = 128


def has_few_profiles(model: Model) -> bool:
    profiles = model.space.profiles
    return profiles is not None and len(profiles) <= MAX_SUMMED_PROFILES
