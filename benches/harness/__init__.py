"""Runs Hive and its peers on the same work, checks their answers, and reports."""
