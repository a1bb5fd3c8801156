# Decay to zero: GFP in 200 fibroblasts. Split it by `cell`.
# The measurements are simulated, by ../simulate.py.
format_version: 1
parameter_file: parameters.tsv
problems:
  - sbml_files: [../../models/decay.xml]
    condition_files: [../fibroblasts-plateau/conditions.tsv]
    observable_files: [../fibroblasts-plateau/observables.tsv]
    measurement_files: [../fibroblasts-plateau/measurements.tsv]
