"""Looking at each file once in a batch, whose fields would otherwise each open and sample the same mosaics."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast

MOST_ANSWERS = 1000
_memories: list[dict[str, Any]] = []  # one for each batch under way; its threads share it


@contextmanager
def files_taken_as_unchanged() -> Iterator[None]:
    """Within this, a function that is marked `once` gives its first answer again."""
    _memories.append({})
    try:
        yield
    finally:
        _memories.pop()


def once[**P, T](look: Callable[P, T]) -> Callable[P, T]:
    """Marks a function whose answer depends only on its arguments' text and on the files that they name."""

    @wraps(look)
    def remembered(*arguments: P.args, **options: P.kwargs) -> T:
        answers = _memories[-1] if _memories else {}
        question = repr((look.__name__, arguments, options))
        answer = answers.get(question)
        if answer is None:
            if len(answers) >= MOST_ANSWERS:
                answers.clear()
            answer = answers[question] = look(*arguments, **options)
        return cast(T, answer)

    return remembered
