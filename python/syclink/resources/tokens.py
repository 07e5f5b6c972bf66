"""Defines what a scheduler asks before it runs more than one task."""

from typing import Protocol


class Tokens(Protocol):
    """A source of permission to run. A process may run one task, plus one for each token."""

    def hold(self, count: int) -> bool:
        """Release or try to acquire tokens until we hold `count`. Say whether that succeeded."""

    def close(self) -> None: ...
