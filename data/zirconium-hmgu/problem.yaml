# The HMGU model of zirconium, on one average subject.
# The measurements are simulated, by ../simulate.py.
format_version: 1
parameter_file: parameters.tsv
problems:
  - sbml_files: [../../models/zirconium_hmgu.xml]
    condition_files: [conditions.tsv]
    observable_files: [observables.tsv]
    measurement_files: [measurements.tsv]
