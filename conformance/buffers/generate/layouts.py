"""The layouts that generated configs use. The first of each kind is the simplest."""

from replayspec.spec.fields import Field, Layout


def _field(dtype: str, *shape: int) -> Field:
    return Field.model_validate({"shape": shape, "dtype": dtype})


OBSERVATIONS: list[Layout] = [
    _field("float32", 2),
    _field("uint8", 2, 3),
    _field("float64", 3),
    _field("int64"),
    _field("float32", 1),
    _field("int32", 2),
    _field("float32"),
    _field("uint8", 2, 2, 3),  # Code that guesses at layouts takes this one for a colour image.
    _field("float16", 2),
]
# Code that matches a part of a name takes one key for another, or for a goal.
NESTED_OBSERVATIONS: list[Layout] = [
    {"camera": _field("uint8", 2, 2), "camera_pose": _field("float32", 2)},
    {
        "body": {"joints": _field("float64", 2), "contact": _field("bool", 3)},
        "lives": _field("int64"),
    },
    {"arm": _field("float32", 2), "arm_goal": _field("float32", 2)},
]
ACTIONS: list[Layout] = [
    _field("float32", 1),
    _field("int64"),
    _field("float32", 3),
    _field("float64", 2),
    _field("uint8", 2),
]
NESTED_ACTIONS: list[Layout] = [{"move": _field("float32", 2), "button": _field("int32")}]
EXTRAS: list[dict[str, Layout]] = [
    {},
    {"log_prob": _field("float32")},
    {"value": _field("float64"), "hidden": _field("int32", 2)},
    {"ticket": _field("int64"), "legal": _field("bool", 2), "noise": _field("int8", 2)},
]
GOALS: list[Layout] = [
    _field("float32", 1),
    _field("float32", 3),
    _field("float64", 2),
    _field("int32", 2),
]


def goal_observation(observation: Layout, goal: Layout) -> Layout:
    """The flat dict that hindsight implies."""
    return {"observation": observation, "achieved_goal": goal, "desired_goal": goal}
