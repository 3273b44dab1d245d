// DINA, the rRUM, the LLM and the LCDM with a saturated structure, under Skillsight's flat priors.
// The classes are summed out, and equal response rows are merged. No response may be missing.
data {
  int<lower=1, upper=4> item_model;  // DINA, rRUM, LLM, LCDM
  int row_count;
  int item_count;
  int class_count;
  int coefficient_count;
  int latent_group_count;
  matrix[row_count, item_count] responses;
  vector[row_count] weights;
  vector[class_count] concentration;
  array[item_count * class_count] int latent_group_index;  // [item, class] in column-major order
  array[item_count] int intercept_index;
  array[coefficient_count - item_count] int effect_index;
  // The design matrix in CSR form. For the LCDM it is the inverse, from logits to coefficients.
  int nonzero_count;
  vector[nonzero_count] design_values;
  array[nonzero_count] int design_columns;
  array[latent_group_count + 1] int design_offsets;
  // For the LCDM: the latent groups that have one attribute fewer than that of each effect.
  int parent_count;
  array[parent_count] int parents;
  array[coefficient_count - item_count + 1] int parent_offsets;
  vector[coefficient_count] prior_mean;
  vector[coefficient_count] prior_sd;
}
transformed data {
  int is_logit = item_model >= 3;
  row_vector[item_count] ones = ones_row_vector(item_count);
}
parameters {
  simplex[class_count] class_proportions;
  vector<lower=0, upper=1>[is_logit ? 0 : coefficient_count] probabilities;
  vector[is_logit ? item_count : 0] intercepts;
  vector<lower=0>[is_logit ? coefficient_count - item_count : 0] increments;
}
transformed parameters {
  vector[coefficient_count] coefficients;
  vector[latent_group_count] logits;
  if (item_model == 1) {
    // The guess is uniform on (0, 1 - slip).
    coefficients[effect_index] = probabilities[effect_index];
    coefficients[intercept_index] = probabilities[intercept_index] .* probabilities[effect_index];
    logits = logit(coefficients);
  } else if (item_model == 4) {
    // Each logit exceeds those of its parents. The map is triangular, with a Jacobian of 1.
    logits[intercept_index] = intercepts;
    for (effect in 1 : size(effect_index)) {
      logits[effect_index[effect]] = increments[effect]
        + max(logits[parents[parent_offsets[effect] : parent_offsets[effect + 1] - 1]]);
    }
    coefficients = csr_matrix_times_vector(
      latent_group_count, coefficient_count, design_values, design_columns, design_offsets, logits);
  } else {
    if (is_logit) {
      coefficients[intercept_index] = intercepts;
      coefficients[effect_index] = increments;
    } else {
      coefficients = log(probabilities);
    }
    logits = csr_matrix_times_vector(
      latent_group_count, coefficient_count, design_values, design_columns, design_offsets, coefficients);
    if (!is_logit) logits -= log1m_exp(logits);
  }
}
model {
  // P(row | class) = exp(responses * logits) * P(no correct response | class)
  matrix[item_count, class_count] class_logits = to_matrix(logits[latent_group_index], item_count, class_count);
  vector[class_count] all_incorrect
    = exp(ones * to_matrix(log1m_inv_logit(logits)[latent_group_index], item_count, class_count))';
  target += dot_product(weights, log(exp(responses * class_logits) * (class_proportions .* all_incorrect)));
  class_proportions ~ dirichlet(concentration);
  if (is_logit) target += normal_lupdf(coefficients | prior_mean, prior_sd);
}
