"""What a model predicts, and how sure it is."""
