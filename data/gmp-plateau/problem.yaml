# Decay to a plateau: PU.1 in three replicates of GMP cells. Split it by `cell`.
# The measurements are simulated, by ../simulate.py.
format_version: 1
parameter_file: parameters.tsv
problems:
  - sbml_files: [../../models/decay_plateau.xml]
    condition_files: [conditions.tsv]
    observable_files: [observables.tsv]
    measurement_files: [measurements.tsv]
