"""Where work runs and where it is kept: run directories, worker processes, progress."""
