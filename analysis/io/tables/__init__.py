"""Users' tables and manifests."""
