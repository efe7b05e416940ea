"""The analyses, their trained models, and which model each clinic uses."""
