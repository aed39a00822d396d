"""The programs behind models, whose parameters or outcomes form a continuum."""
