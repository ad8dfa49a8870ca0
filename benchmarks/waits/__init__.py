"""All else that a user waits for, at the usual size and at ten times it: `python -m benchmarks.waits --data FOLDER`."""
