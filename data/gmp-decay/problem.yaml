# Decay to zero: PU.1 in three replicates of GMP cells. Split it by `cell`.
# The measurements are simulated, by ../simulate.py.
format_version: 1
parameter_file: parameters.tsv
problems:
  - sbml_files: [../../models/decay.xml]
    condition_files: [../gmp-plateau/conditions.tsv]
    observable_files: [../gmp-plateau/observables.tsv]
    measurement_files: [../gmp-plateau/measurements.tsv]
