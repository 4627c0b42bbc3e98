"""The scales that a model can be linear on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..expression import Expression
from ..types import Floats


@dataclass(frozen=True)
class Link(ABC):
    name: ClassVar[str]
    is_identity: ClassVar[bool] = False

    @abstractmethod
    def apply(self, values: Floats) -> Floats: ...

    @abstractmethod
    def inverse(self, linear: Floats) -> Floats: ...

    @abstractmethod
    def inverse_expression(self, linear: Expression) -> Expression: ...

    @abstractmethod
    def expression(self, name: str) -> str:
        """The left side of an equation for the quantity of this name."""

    def units(self, name: str) -> str:
        """What an effect on this scale is measured in."""
        return self.expression(name)


class Identity(Link):
    name = "identity"
    is_identity = True

    def apply(self, values: Floats) -> Floats:
        return values

    def inverse(self, linear: Floats) -> Floats:
        return linear

    def inverse_expression(self, linear: Expression) -> Expression:
        return linear

    def expression(self, name: str) -> str:
        return name


class Log(Link):
    name = "log"

    def apply(self, values: Floats) -> Floats:
        return np.log(values)

    def inverse(self, linear: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(linear)

    def inverse_expression(self, linear: Expression) -> Expression:
        return linear.apply("exp")

    def expression(self, name: str) -> str:
        return f"ln({name})"


class Logit(Link):
    name = "logit"

    def apply(self, values: Floats) -> Floats:
        return np.log(values) - np.log1p(-values)

    def inverse(self, linear: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(-linear)))

    def inverse_expression(self, linear: Expression) -> Expression:
        return 1 / ((-1 * linear).clip(high=700).apply("exp") + 1)  # Past that it would overflow.

    def expression(self, name: str) -> str:
        return f"logit({name})"

    def units(self, name: str) -> str:
        return "log odds"


TRANSFORMS: dict[str, Link] = {"none": Identity(), "log": Log()}
"""By the values of `target_transform`. A transform applies to each y, and a link to y's mean."""
