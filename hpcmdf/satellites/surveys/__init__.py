"""Where each survey looked, and what it could detect."""
