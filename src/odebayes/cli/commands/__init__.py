"""One module for each command. Each defines `command`, and is found by being here."""
