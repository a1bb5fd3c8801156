"""The published case studies, each a worked example of the public API."""
