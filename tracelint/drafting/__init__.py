"""Drafts a contract from traces and tool lists, and finds what a contract fails to check."""
