"""A request that can't be granted."""

WRONG_LINK = "This link is wrong, or has been replaced. Check that you copied all of it."


class Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status
