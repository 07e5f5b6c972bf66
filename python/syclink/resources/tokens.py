"""Defines the interface through which a scheduler gets job slots."""

from typing import Protocol


class Tokens(Protocol):
    """A source of job tokens. A process may run one task, plus one for each token that it holds."""

    def hold(self, count: int) -> bool:
        """Release or try to acquire tokens until we hold `count`. Say whether that succeeded."""

    def close(self) -> None: ...
