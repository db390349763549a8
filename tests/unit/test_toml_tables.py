"""A table of a user's TOML file, checked against a model."""

from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from rowhop.config import presets
from rowhop_core.errors import InputError


class Offer(BaseModel, strict=True):
    price: int | float = Field(0, description="a number")
    sold_by: str = Field("", alias="sold-by", description="one text, in quotes")
    extras: dict[str, object] = {}


def test_a_good_table_becomes_the_model():
    offer = presets.validated(Offer, {"price": 2.5, "sold-by": "us"}, Path("o.toml"))
    assert (offer.price, offer.sold_by) == (2.5, "us")


def test_every_mistake_is_named_once_and_without_its_value():
    table = {"prise": "s3cret", "zzz": 1, "price": "s3cret", "sold-by": ["s3cret"], "extras": 1}
    with pytest.raises(InputError) as refusal:
        presets.validated(Offer, table, Path("o.toml"), "offer")
    assert str(refusal.value).split("\n  - ") == [
        "o.toml cannot be used:",
        "o.toml: unknown key 'offer.prise'. Did you mean 'price'?",
        "o.toml: unknown key 'offer.zzz'. Use one of price, sold-by, extras.",
        "o.toml, key 'offer.price': expected a number.",
        "o.toml, key 'offer.sold-by': expected one text, in quotes.",
        "o.toml, key 'offer.extras': expected a table, such as [offer.extras].",
    ]
