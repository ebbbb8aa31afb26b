"""Reads what a reply says was done or went wrong, and ties that to calls."""
