"""Problems from plain tables, their checks, and results in the formats of other tools."""
