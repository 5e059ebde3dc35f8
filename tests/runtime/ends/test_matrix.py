"""Real envs, by every autoreset mode, by every common loop: true steps, or an early error."""

import pytest

from replayspec import BufferConfig, ReferenceBuffer
from replayspec.spec.errors import EpisodeEndError
from tests.runtime.ends import loops
from tests.runtime.ends.loops import ENVS, LOOPS, gym, played, stored, targets

MODES = ["NextStep", "SameStep", "Disabled"]
MOST_ENDS = 12
"""A wrong loop is refused by the time one env has this many ends that it stores wrongly."""


def run(buffer, loop, tape):
    """The number of calls that were made, and the error that stopped them, if one did."""
    for number, call in enumerate(tape):
        try:
            loop(buffer, call, number)
        except EpisodeEndError as error:
            return number, error
    return len(tape), None


def is_right(loop, name, mode, is_declared):
    if mode == "NextStep":
        return loop is loops.real_rows_only or (is_declared and loop is not loops.flagging_rollouts)
    return name == "StuckLake" or loop not in (loops.obvious, loops.finals_if_terminated)


@pytest.mark.parametrize("is_declared", [True, False], ids=["from_env", "handmade"])
@pytest.mark.parametrize("loop", LOOPS, ids=lambda loop: loop.__name__)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ENVS)
def test_a_loop_stores_the_true_steps_or_is_refused(cls, name, mode, loop, is_declared):
    config, tape, truth = played(name, mode)
    buffer = cls(config if is_declared else config.replace(autoreset=None))
    calls, error = run(buffer, loop, tape)
    rows = [stored(buffer, env) for env in range(config.num_envs)]
    if is_right(loop, name, mode, is_declared):
        assert error is None
        if loop is loops.finals_if_truncated:  # It leaves a reset frame where no target reads it.
            rows, truth = list(map(targets, rows)), list(map(targets, truth))
        assert rows == truth
    elif name == "StuckLake":  # Real or not, every row stays on the start and pays nothing.
        assert {step for steps in rows for step in targets(steps)} <= {
            (0, action, 0, 0, False) for action in range(4)
        }
    else:
        assert error is not None
        harmful = [call.truncated | call.terminated & (mode == "NextStep") for call in tape[:calls]]
        most = 4 * MOST_ENDS if loop is loops.flagging_rollouts else MOST_ENDS
        assert sum(harmful, start=0 * tape[0].real).min() <= most


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ENVS)
def test_with_the_mode_none_every_row_is_taken_as_given(cls, name, mode):
    config, tape, _ = played(name, mode)
    buffer = cls(config.replace(autoreset="none"))
    assert run(buffer, loops.obvious, tape) == (len(tape), None)
    assert len(buffer) == len(tape) * config.num_envs


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
@pytest.mark.parametrize("name", ["FrozenLake", "CliffWalking"])
def test_among_many_envs_on_a_grid_no_lucky_run_is_refused(cls, name, mode):
    config, tape, _ = played(name, mode, seed=1, calls=120, num_envs=48)
    for autoreset in (config.autoreset, None):
        assert run(cls(config.replace(autoreset=autoreset)), loops.with_finals, tape)[1] is None


@pytest.mark.parametrize("resets_itself", [False, True])
@pytest.mark.parametrize("name", ENVS)
def test_a_single_env_stores_the_true_steps(name, resets_itself):
    witness = loops.Witness(ENVS[name]())
    env = gym.wrappers.Autoreset(witness) if resets_itself else witness
    buffer = ReferenceBuffer(BufferConfig.from_env(env, capacity=200))
    obs, _ = env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(200):
        next_obs, reward, terminated, truncated, _ = env.step(action := env.action_space.sample())
        buffer.add(obs, action, reward, next_obs, terminated, truncated)
        obs = env.reset()[0] if (terminated or truncated) and not resets_itself else next_obs
    assert stored(buffer, 0) == witness.steps


@pytest.mark.parametrize(
    ("mode", "loop", "autoreset", "fix"),
    [
        ("NextStep", loops.obvious, None, 'set autoreset="next_step"'),
        ("NextStep", loops.flagging_rollouts, "next_step", r"call end_episodes\(\)"),
        ("NextStep", loops.obvious, "same_step", 'set autoreset="next_step"'),
        ("SameStep", loops.obvious, "same_step", "final_obs"),
        ("SameStep", loops.obvious, "next_step", "final_obs"),
        ("Disabled", loops.obvious, "disabled", "call add first"),
    ],
)
def test_the_error_names_the_fix(cls, mode, loop, autoreset, fix):
    config, tape, _ = played("Pendulum", mode)
    with pytest.raises(EpisodeEndError, match=fix):
        raise run(cls(config.replace(autoreset=autoreset)), loop, tape)[1]


@pytest.mark.parametrize("autoreset", ["same_step", "disabled"])
def test_reset_only_rows_contradict_the_other_modes(cls, autoreset):
    config, tape, _ = played("CartPole", "NextStep")
    tape = [call._replace(terminated=call.terminated | call.truncated) for call in tape]
    assert run(cls(config.replace(autoreset=autoreset)), loops.obvious, tape)[1] is not None
