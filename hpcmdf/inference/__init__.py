"""Samples any model's posterior with independent replicas, and judges whether they agree."""
