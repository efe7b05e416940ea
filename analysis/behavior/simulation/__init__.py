"""What a movement model reads, and its simulated groups beside real ones. Nothing here needs torch."""
