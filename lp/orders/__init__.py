"""Orders weaker than Blackwell's, and the KL deficiency. E is the source and F the target."""
