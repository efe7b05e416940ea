"""Telling a clinic's other systems of finished jobs and of decisions, by the Standard Webhooks spec."""
