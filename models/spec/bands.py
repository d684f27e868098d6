"""How the values in a domain's files map to the range that a network sees."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.spec.base import MAX_BANDS, Spec

Value = Annotated[int, Field(ge=0, le=65_535)]


def white_above(largest: int) -> int:
    """Full scale for 16-bit data that peaks here. Sensors store 10 or 12 bits without scaling."""
    return next(white for white in (255, 1023, 4095, 65_535) if largest <= white)


class Bands(Spec):
    bits: Literal[8, 16] = 8
    ranges: list[tuple[Value, Value]] = Field(
        min_length=1, max_length=MAX_BANDS, description="Each band's values for -1 and 1."
    )

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if any(low >= high for low, high in self.ranges):
            raise ValueError("a band's range must go from a lower value to a higher")
        if self.bits == 8 and set(self.ranges) != {(0, 255)}:
            raise ValueError("8-bit bands go from 0 to 255")
        return self

    @classmethod
    def plain(cls, count: int = 3) -> Self:
        return cls(ranges=[(0, 255)] * count)

    @property
    def count(self) -> int:
        return len(self.ranges)

    @property
    def channels(self) -> int:
        """Of a network for these bands. Grey goes in as colour, which backbones know best."""
        return 3 if self.count == 1 else self.count

    @property
    def white(self) -> int:
        return white_above(max(high for _, high in self.ranges))
