"""Embeddings, and the search for similar findings."""
