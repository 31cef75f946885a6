"""Evidence on quantiles and CVaRs."""
