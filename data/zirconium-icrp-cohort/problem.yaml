# The ICRP model of zirconium, on 16 investigations.
# The measurements are simulated, by ../simulate.py.
format_version: 1
parameter_file: ../zirconium-icrp/parameters.tsv
problems:
  - sbml_files: [../../models/zirconium_icrp.xml]
    condition_files: [../zirconium-hmgu/conditions.tsv]
    observable_files: [../zirconium-hmgu/observables.tsv]
    measurement_files: [../zirconium-hmgu-cohort/measurements.tsv]
