"""What a type checker makes of a user's program."""

from typing import get_args, get_type_hints

import pytest

from replayspec.spec import config, settings

PAIRS = [
    (config.BufferConfig, settings.Settings),
    (config.StackConfig, settings.StackSettings),
    (config.PriorityConfig, settings.PrioritySettings),
    (config.HindsightConfig, settings.HindsightSettings),
]


@pytest.mark.parametrize(("model", "typed"), PAIRS)
def test_the_typed_dicts_have_the_settings_and_choices_of_the_models(model, typed):
    hints = get_type_hints(typed, localns=vars(config))
    assert hints.keys() == model.model_fields.keys() - {"capacity"}
    for name, hint in hints.items():
        choices = get_args(model.model_fields[name].annotation)
        if choices and all(isinstance(choice, str) for choice in choices):
            assert get_args(hint) == choices
