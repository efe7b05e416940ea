"""What every analysis shares: the contract, the registry and the result folder."""
