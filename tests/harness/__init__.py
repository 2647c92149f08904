"""Runs real taskhub processes for tests."""
