"""Options, presets and model cards. Pydantic only, so that it loads without torch."""
