"""The site, its API and the `coverslip` command."""
