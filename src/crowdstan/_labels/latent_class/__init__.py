"""The latent class model with item difficulty and covariates, around stan/latent_class.stan."""
