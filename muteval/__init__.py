"""Mutation testing for the rules and evals that guard an AI agent."""
