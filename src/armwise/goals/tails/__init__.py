"""The best arm by a quantile or a CVaR."""
