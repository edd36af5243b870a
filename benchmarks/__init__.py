"""Measurements too slow or too noisy for the tests."""
