"""The items' parameters and priors, which define `chance[i, g]`: P(correct) in latent group g of item i."""
