"""The equations of the bundled models. `python -m models.source` writes them as SBML."""
