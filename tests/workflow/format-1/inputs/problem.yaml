format_version: 1
parameter_file: parameters.tsv
problems:
- sbml_files:
  - model.xml
  observable_files:
  - observables.tsv
  condition_files:
  - conditions.tsv
  measurement_files:
  - measurements.tsv
