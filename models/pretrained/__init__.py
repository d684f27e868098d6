"""The models that ship with Zorse. A file's stem is the model's name."""

from pathlib import Path

from models.spec.card import Card, read_card

FOLDER = Path(__file__).parent


def shipped_cards() -> dict[str, Card]:
    return {path.stem: read_card(path) for path in sorted(FOLDER.glob("*.safetensors"))}
