"""What a scaffold did."""

from dataclasses import dataclass, field


@dataclass
class Outcome:
    headline: str
    written: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    """What is left for a person to do, in order."""
