"""What the blend needs of a member."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from ..arrays import Floats, Ints
from ..features.design import Inputs
from .specs import MemberSpec, NetworkSpec


class Member(Protocol):
    @property
    def spec(self) -> MemberSpec: ...

    def hazard(self, inputs: Inputs) -> Floats:
        """(copies, points, causes, intervals): each cause's cumulative hazard over each interval."""

    def keeping(self, copies: Ints) -> Member:
        """The same member with only these of its copies, which are in rising order."""

    def arrays(self) -> dict[str, Any]:
        """With the spec, all that `load_member` needs."""


def load_member(spec: MemberSpec, arrays: Mapping[str, Any]) -> Member:
    if isinstance(spec, NetworkSpec):
        from .network import Network  # torch loads only for a model that needs it

        return Network.load(spec, arrays)
    from .additive import Additive

    return Additive.load(spec, arrays)
