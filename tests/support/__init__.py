"""What tests and benchmarks both need to drive the product."""
