"""Judging one table of drawn rows. A row is true if some recorded step explains it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from replayspec.conformance.audit import faults
from replayspec.conformance.audit.findings import Findings, Witness
from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.judges.accept import agreement
from replayspec.conformance.audit.judges.diagnose import Evidence, Suspect
from replayspec.conformance.audit.judges.goals import goals_of
from replayspec.conformance.audit.judges.sequences import judge_sequences
from replayspec.conformance.audit.judges.witness import witness_of
from replayspec.conformance.audit.read.frames import Frames
from replayspec.conformance.audit.read.names import suggests
from replayspec.conformance.audit.read.pairs import MOST_CANDIDATES, Pairs, Prints
from replayspec.conformance.audit.read.reading import read_values, spare_columns
from replayspec.conformance.audit.read.table import taken
from replayspec.conformance.audit.record.fingerprints import BLANK, combined, fingerprint
from replayspec.conformance.audit.record.tape import START

UNRECOGNISED = "their observations are not ones that a watched env gave"
_PARTLY_UNKNOWN = "they hold a frame or goal that no watched env gave"
_AMBIGUOUS = "their frames repeat, and they may be steps that were not recorded"
_MOST_PAIRS, _MOST_SUSPECTS = 120_000, 400
_UNWRITTEN = Witness("A row whose frames are all zeros", "a step that an env took", "zeros")


@dataclass
class Outcome:
    """What one table showed. Arrays are by distinct row, or by the pairs of `evidence`."""

    evidence: Evidence
    counts: Array
    """How often each row was drawn."""
    explains: Array
    """The pairs that explain their rows, and the likeliest pair of any other row."""
    has_none: Array
    sequences: str
    is_foreign: bool
    """Whether the buffer holds steps that are not on the tape."""
    judged: int = 0
    not_judged: Counter[str] = field(default_factory=Counter)
    findings: Findings = field(default_factory=Findings)
    notes: Counter[str] = field(default_factory=Counter)
    """Harmless things that rows show, with their counts."""


def judge(frames: Frames, table: Columns, is_foreign: bool, is_sequence: bool) -> Outcome:
    """The flags are hints: that the buffer has unrecorded steps, and that it gives sequences."""
    prints, spare = Prints.of(frames, table), spare_columns(frames, table)
    sequences = judge_sequences(frames, prints, table, spare, is_sequence)
    rows, counts, candidates = _distinct(frames, prints, spare, sequences.is_step)
    prints, spare = prints.taken(rows), taken(spare, rows)
    is_unknown = (candidates == 0) & ~prints.is_blank
    is_foreign |= bool(counts[is_unknown].sum() > 0.005 * counts.sum())
    has_none = np.zeros(len(rows), bool)
    for view in frames.next_obs[:1]:
        has_none = np.isnan(table[view.column].reshape(len(sequences.is_step), -1)[rows, 0] + 0.0)
    pairs = Pairs.of(frames, prints)
    goals = goals_of(
        frames, prints, pairs, taken({v.column: table[v.column] for v in frames.goals}, rows)
    )
    reading = read_values(frames, pairs, spare, goals.paid, goals.is_original)
    agrees, has_own_reward = agreement(reading, prints, pairs, spare, goals, has_none)
    is_all_ours = not is_foreign and pairs.any(agrees.frames).mean() > 0.5
    evidence = Evidence(reading, prints, pairs, spare, goals, agrees, is_all_ours)
    outcome = Outcome(evidence, counts, agrees.whole, has_none, sequences.description, is_foreign)
    if not (is_foreign and candidates.mean() > 1.5):
        outcome.findings.update(sequences.findings)
    outcome.findings.is_blurred = bool(candidates.mean() > 1.5)
    _settle(outcome, candidates)
    _note(outcome, has_own_reward)
    return outcome


def _distinct(
    frames: Frames, prints: Prints, spare: Columns, is_step: Array
) -> tuple[Array, Array, Array]:
    """Each row once, with its count and its number of candidates. If those are too many, some."""
    values = [fingerprint(c) for name, c in spare.items() if not suggests(name, "bookkeeping")]
    keys = combined(*(keys for side in prints for keys in side), *values)
    _, firsts, counts = np.unique(keys[is_step], return_index=True, return_counts=True)
    rows = np.flatnonzero(is_step)[firsts]
    candidates = frames.tape.index(frames.obs[0].leaf).count(prints.obs[0][rows, -1])
    work = np.minimum(candidates, MOST_CANDIDATES) * frames.n_step**0.5
    # Always the same rows of a small world would be kept, if they went by their keys alone.
    order = np.random.default_rng(frames.tape.written).permutation(len(rows))
    kept = order[np.cumsum(work[order]) <= _MOST_PAIRS]
    return rows[kept], counts[kept], candidates[kept]


def _settle(outcome: Outcome, candidates: Array) -> None:
    """Count each row as true, as false for a reason, or as not judged."""
    evidence, pairs = outcome.evidence, outcome.evidence.pairs
    is_true = np.zeros(len(candidates), bool)
    is_true[pairs.row[outcome.explains]] = True
    is_blank = evidence.prints.is_blank & ~is_true
    best = _likeliest(evidence, ~is_true[pairs.row])
    outcome.explains = outcome.explains.copy()
    outcome.explains[best] = True
    is_masked = _masked(
        evidence,
        is_true,
        np.append(np.flatnonzero(is_blank), pairs.row[best[pairs.steps[best] == 0]]),
    )
    best = best[~(is_blank | is_masked)[pairs.row[best]]]
    counts = outcome.counts * ~is_masked
    if len(best) > _MOST_SUSPECTS:  # Leave out as large a share of all rows, so that rates hold.
        counts[pairs.row[best[_MOST_SUSPECTS]] :] = 0
        best = best[:_MOST_SUSPECTS]
    outcome.judged = int(counts[is_true | is_blank].sum())
    outcome.not_judged[UNRECOGNISED] = int(counts[(candidates == 0) & ~is_blank].sum())
    is_repetitive = outcome.is_foreign and candidates[candidates > 0].mean() > 1.5
    is_telling = evidence.reading.frames.obs[0].leaf.size > 1 or not is_repetitive
    if is_telling and (blanks := int(counts[is_blank].sum())):
        outcome.findings.add(faults.UNWRITTEN, blanks, _UNWRITTEN)
    for pair in best:
        row, suspect = pairs.row[pair], Suspect(evidence, pair)
        if is_repetitive or candidates[row] > (1 if outcome.is_foreign else MOST_CANDIDATES):
            outcome.not_judged[_AMBIGUOUS] += int(counts[row])
        elif (fault := suspect.fault()) is None:
            outcome.not_judged[_PARTLY_UNKNOWN] += int(counts[row])
        else:
            witness = outcome.findings.witnesses.get(fault) or witness_of(suspect, fault)
            outcome.findings.add(fault, int(counts[row]), witness)
            outcome.judged += int(counts[row])
    # Flags are not judged on a row that may be a step which was never compared with it.
    outcome.counts = np.where(is_repetitive | (candidates > MOST_CANDIDATES), 0, counts)


def _likeliest(evidence: Evidence, among: Array) -> Array:
    """For each of these pairs' rows, the pair that comes closest to explaining it."""
    frames, pairs, agrees = evidence.reading.frames, evidence.pairs, evidence.agreement
    tape, chosen = frames.tape, np.flatnonzero(among)
    node, lies_beyond = pairs.end[chosen], np.zeros(len(chosen), bool)
    is_last = tape.marks[tape.after[node]] & START > 0
    for _ in range(frames.n_step + 1 if frames.next_obs else 0):
        node = tape.after[node]

        keys = evidence.prints.next_obs[0][pairs.row[chosen], -1]
        lies_beyond |= is_last & (tape.keys[frames.next_obs[0].leaf][node] == keys)
    score = (
        16 * pairs.obs_fits + 3 * agrees.action + 2 * agrees.stacks + agrees.reward + agrees.goal
    )
    score = score[chosen] + np.maximum(8 * pairs.next_fits[chosen], 7 * lies_beyond)
    chosen = chosen[np.lexsort((-score, pairs.row[chosen]))]
    return chosen[np.diff(pairs.row[chosen], prepend=-1) > 0]


def _masked(evidence: Evidence, is_true: Array, not_steps: Array) -> Array:
    """Rows that are no steps, if a column marks just these, so that the loss can skip them."""
    is_masked = np.zeros(len(is_true), bool)
    for name, column in evidence.columns.items() if len(not_steps) and is_true.any() else ():
        if column[is_true].all() and not column[not_steps].any():
            is_masked[not_steps] |= column.shape[1] == 1 and name not in evidence.reading.values
        elif column[not_steps].all() and not column[is_true].any():
            is_masked[not_steps] |= suggests(name, "boundary")
    return is_masked


def _note(outcome: Outcome, has_own_reward: Array) -> None:
    evidence, frames = outcome.evidence, outcome.evidence.reading.frames
    pairs, is_true, counts = evidence.pairs, evidence.agreement.whole, outcome.counts
    if not len(pairs):
        return

    def only(holds: Array) -> Array:
        """The pairs of true rows for which this holds, whichever step they are."""
        return is_true & ~pairs.spread(is_true & ~holds)

    def note(text: str, which: Array) -> None:
        outcome.notes[text] += int(counts[np.unique(pairs.row[which])].sum())

    note("have a reward that the script computed, which is not judged", only(has_own_reward))
    note("are relabelled with a hindsight goal", only(~evidence.goals.is_original))
    if not frames.next_obs:
        return
    is_blank = evidence.prints.next_obs[0][pairs.row, -1] == BLANK
    replaced = only(pairs.terminates & ~pairs.next_fits)
    note("have no frame after their termination", replaced & is_blank)
    if len(others := np.flatnonzero(replaced & ~is_blank)):
        witness = witness_of(Suspect(evidence, others[0]), faults.TERMINAL_OBS)
        rows = int(counts[np.unique(pairs.row[others])].sum())
        outcome.findings.add(faults.TERMINAL_OBS, rows, Witness(*witness[:3]))
    if not (evidence.reading.returns.discount or evidence.reading.repeats_action):
        is_short = (pairs.steps < frames.n_step) & ~pairs.terminates
        note("span fewer than n steps, and no column tells the learner so", only(is_short))
    if frames.is_swapped:
        actual = f"{frames.obs[0]} holds the earlier frame, and {frames.next_obs[0]} the later"
        outcome.findings.add(faults.SWAPPED, outcome.judged, Witness("", "the reverse", actual))
