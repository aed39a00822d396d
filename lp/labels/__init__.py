"""The programs behind corrected losses, immune losses and the purchase of labels."""
