"""Turning rows and facts into words, terminal tables and the dashboard."""
