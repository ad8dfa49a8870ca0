"""Each model beside its peers, from pixels to result: `python -m benchmarks.race --data FOLDER`."""
