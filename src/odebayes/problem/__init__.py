"""Parameters, priors, noise, observables and the plan of solves; PEtab in and out."""
