"""Feature families: the forms that V(s) = θᵀφ(s) can take."""
