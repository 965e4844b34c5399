"""Draw results as text, plots and pages. Nothing here computes a statistic."""
