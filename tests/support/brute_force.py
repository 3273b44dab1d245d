"""Small random models, and their likelihood by direct enumeration of the papers' formulas."""

import math
from itertools import pairwise, product

import numpy as np
from scipy.special import expit

from skillsight.data import Dataset, QMatrix, QRow

ITEM_MODEL_NAMES = ("dina", "rdina", "dino", "acdm", "llm", "rrum", "lcdm", "gdina", "flexible")
QUADRATURE_NODES = np.linspace(-7, 7, 141)
QUADRATURE_WEIGHTS = np.exp(-(QUADRATURE_NODES**2) / 2) / np.exp(-(QUADRATURE_NODES**2) / 2).sum()


def generate_random_case(seed, student_count=60, testlets=False):
    """A dataset with random missing responses, levels, strategies and groups, and its fit options."""
    rng = np.random.default_rng(seed)
    skills, item_count = ["a", "b", "c"][: rng.integers(1, 4)], int(rng.integers(4, 10))
    max_level = 2 if rng.random() < 0.3 else 1
    rows, item_models = [], []
    for item in range(item_count):
        item_models.append(str(rng.choice(("rdina", "llm", "lcdm") if testlets else ITEM_MODEL_NAMES)))
        has_strategies = item_models[-1] in ("dina", "rdina") and rng.random() < 0.5
        for strategy in "AB" if has_strategies else [None]:
            required_levels = rng.integers(0, max_level + 1, len(skills))
            required_levels[item % len(skills)] = rng.integers(1, max_level + 1)
            testlet = "xy"[item % 2] if testlets and item else None
            rows.append(QRow(f"i{item}", tuple(required_levels.tolist()), strategy, None, testlet))
    ability = rng.normal(size=(student_count, 1))
    scores = (rng.random((student_count, item_count)) < expit(1.5 * ability)).astype(np.int8)
    scores[rng.random(scores.shape) < rng.choice([0, 0.3])] = -1
    roster = {"class": ["AB"[student % 2] for student in range(student_count)]}
    data = Dataset(
        [f"s{n}" for n in range(student_count)], scores, QMatrix(tuple(skills), tuple(rows)), roster=roster
    )
    return data, {
        "model": item_models,
        "structure": str(rng.choice(["saturated", "independent", "higher-order"])),
        "hierarchy": "a>b" if len(skills) > 1 and rng.random() < 0.3 else None,
        "group": "class" if rng.random() < 0.3 else None,
        "monotone": bool(rng.random() < 0.7),
        "engine": "em",
        "starts": 1,
    }


def compute_success_probability(item, rows, skills, levels, profile, effect=0.0):
    """P(correct | `profile`), computed from the named parameters in `item["parameters"]`."""
    parameters, strategies = (
        item["parameters"],
        [
            [(skill_index, level) for skill_index, level in enumerate(row.required_levels) if level]
            for row in rows
        ],
    )
    is_mastered = {
        skills[skill_index] if len(levels[skill_index]) == 2 else f"{skills[skill_index]} {level}": profile[
            skill_index
        ]
        >= level
        for skill_index, level in strategies[0]
    }
    ideal_response = any(
        all(profile[skill_index] >= level for skill_index, level in strategy_levels)
        for strategy_levels in strategies
    )
    mastered_fraction = np.mean(list(is_mastered.values()))

    def select_parameters(kind):
        return [
            (name[len(kind) + 1 : -1].split("*"), value)
            for name, value in parameters.items()
            if name.startswith(kind)
        ]

    def sum_effects(*kinds):
        return sum(
            value
            for kind in kinds
            for names, value in select_parameters(kind)
            if all(is_mastered[name] for name in names)
        )

    return {
        "dina": lambda: 1 - parameters["slip"] if ideal_response else parameters["guess"],
        "dino": lambda: 1 - parameters["slip"] if mastered_fraction > 0 else parameters["guess"],
        "rdina": lambda: expit(parameters["intercept"] + parameters["effect"] * ideal_response + effect),
        "acdm": lambda: parameters["baseline"] + sum_effects("delta"),
        "gdina": lambda: parameters["baseline"] + sum_effects("delta"),
        "llm": lambda: expit(parameters["intercept"] + sum_effects("main") + effect),
        "lcdm": lambda: expit(parameters["intercept"] + sum_effects("main", "interaction") + effect),
        "rrum": lambda: (
            parameters["pi_star"]
            * math.prod(value for (name,), value in select_parameters("r_star") if not is_mastered[name])
        ),
        "flexible": lambda: (
            1 - parameters["slip"]
            if mastered_fraction == 1
            else parameters.get(f"partial_{sum(is_mastered.values())}", parameters["guess"])
        ),
    }[item["model"]]()


def enumerate_profiles(data, options):
    profiles = list(product(*data.q.levels))
    return [profile for profile in profiles if not options["hierarchy"] or profile[0] or not profile[1]]


def compute_profile_probability(summary, data, options, group, profile):
    if summary["structure"] == "saturated":
        records = summary["groups"]["AB".index(group)]["profiles"] if group else summary["profiles"]
        return next(record["share"] for record in records if tuple(record["profile"]) == profile)
    structural_parameters = {
        record["skill"]: record for record in summary["structure_parameters"] if record.get("group") == group
    }
    probabilities = QUADRATURE_WEIGHTS.copy()
    for skill_index, (skill, levels) in enumerate(zip(data.q.skills, data.q.levels, strict=True)):
        for previous_level, level in pairwise(levels):
            if profile[skill_index] >= previous_level and not (
                options["hierarchy"] and skill_index == 1 and not profile[0]
            ):
                attribute = structural_parameters[skill if len(levels) == 2 else f"{skill} {level}"]
                mastery_probability = expit(attribute["slope"] * QUADRATURE_NODES - attribute["difficulty"])
                probabilities *= (
                    mastery_probability if profile[skill_index] >= level else 1 - mastery_probability
                )
    return probabilities.sum()


def compute_joint_probabilities(summary, data, options):
    """[student, profile] the joint probability of the profile and the student's responses."""
    profiles, q = enumerate_profiles(data, options), data.q
    testlet_sds = {record["testlet"]: record["variance"] ** 0.5 for record in summary["testlets"]}
    joint_probabilities = np.ones((len(data), len(profiles)))
    groups = data.roster["class"] if options["group"] else [None] * len(data)
    for column, profile in enumerate(profiles):
        proportions = {
            group: compute_profile_probability(summary, data, options, group, profile)
            for group in set(groups)
        }
        joint_probabilities[:, column] = [proportions[group] for group in groups]
        for testlet in [None, *testlet_sds]:
            likelihood = np.ones((len(data), len(QUADRATURE_NODES)))
            for item, step, responses in zip(
                summary["items"], q.item_steps, data.responses.T[..., None], strict=True
            ):
                if step.rows[0].testlet == testlet:
                    success_probability = compute_success_probability(
                        item,
                        step.rows,
                        q.skills,
                        q.levels,
                        profile,
                        testlet_sds.get(testlet, 0) * QUADRATURE_NODES,
                    )
                    likelihood *= np.where(
                        responses < 0,
                        1,
                        np.where(responses == 1, success_probability, 1 - success_probability),
                    )
            joint_probabilities[:, column] *= likelihood @ QUADRATURE_WEIGHTS
    return np.array(profiles), joint_probabilities
