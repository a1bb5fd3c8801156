"""SBML in, trajectories out: the symbolic model, its compiled form and its solvers."""
