"""The scalings that a problem's structure allows, and its rewriting in decoupled parameters."""
