"""Audits the evals themselves: the judges, the kill matrix, and the number of cases."""
