"""The two ways in which Alight says no. Anything else that it raises is a bug."""


class AlightError(Exception):
    """Bad usage or input; the message names the cause. Commands exit with status 2."""


class CheckFailed(AlightError):
    """A model does not give PyTorch's answers. Commands exit with status 1."""
