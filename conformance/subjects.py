"""Every kind of thing that the suite checks."""

from replayspec.conformance.buffers.subject import BufferSubject
from replayspec.conformance.collect.subject import CollectSubject
from replayspec.conformance.kit.subject import Subject
from replayspec.conformance.padding.subject import PaddingSubject
from replayspec.spec.rules.rule import Rule

SUBJECTS: dict[str, Subject] = {
    "buffer": BufferSubject(),
    "padding": PaddingSubject(),
    "collect": CollectSubject(),
}


def subject_of(rule: Rule) -> str:
    """The name of the subject that judges `rule`."""
    return next(name for name, subject in SUBJECTS.items() if rule.group in subject.groups)
