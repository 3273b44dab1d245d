"""The posterior predictive probability of a correct response under the transition structure."""

import numpy as np
from scipy.special import expit, logit

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.transition.conditional_sampler import ConditionalDraws
from skillsight.inference.transition.layout import get_structure
from skillsight.inference.transition.posterior import map_conditional_draws
from skillsight.model import Model, Parameters


def predict_responses(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> np.ndarray:
    """[row, item] the probability of passing all of an item's steps on the row's occasion."""
    structure = get_structure(model)

    def predict_chunk(
        used_draws: Parameters, chunk: EncodedResponses, sample: ConditionalDraws
    ) -> np.ndarray:
        # [draw, row, attribute]
        profiles = sample.chains[:, :, chunk.occasion, chunk.student].mT
        for dependent, prerequisite in model.attributes.prerequisite_pairs:
            profiles[..., dependent] &= profiles[..., prerequisite]
        logits = logit(model.compute_success_probabilities(used_draws.coefficients)).astype(np.float32)
        predictions = {}
        pass_probabilities = np.ones(1)
        for step_index, item_model in enumerate(model.item_models):
            latent_groups = model.latent_group_offsets[step_index] + item_model.compute_latent_groups(
                profiles
            )
            step_logits = np.take_along_axis(logits, latent_groups, axis=1)
            if structure.has_degrees:
                logit_shift = structure.compute_degree_shift(used_draws, sample.effects, step_index)
                if (anchor_index := model.random_effect_index[step_index]) >= 0:
                    anchor_effect = sample.effects[:, 1 + len(model.attributes) + anchor_index]
                    logit_shift += used_draws.anchor_sd[:, anchor_index, None] * anchor_effect
                step_logits += logit_shift[:, chunk.student]
            pass_probabilities = expit(step_logits) * (
                pass_probabilities if item_model.step.item in predictions else 1
            )
            predictions[item_model.step.item] = pass_probabilities.mean(0, dtype=float)
        return np.column_stack(list(predictions.values()))

    chunks, _, row_order = map_conditional_draws(predict_chunk, model, draws, encoded, seed, threads)
    return np.concatenate(chunks)[np.argsort(row_order)]
