"""Work that combines many answers: reports and sweeps."""
