"""Clinics, roles, tokens and the audit trail."""
