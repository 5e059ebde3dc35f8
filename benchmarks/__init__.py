"""Workloads that time any backend."""
