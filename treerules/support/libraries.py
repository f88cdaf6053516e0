"""treerules-engine holds all our code, but only the libraries that deciding needs. This names what else to install."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from treerules.model.errors import TreeRulesError

_EXTRAS = {"sqlglot": '"treerules-engine[sql]"'}


class MissingLibraryError(TreeRulesError, ImportError):
    """A job needs a library that is not installed."""


@contextmanager
def naming_missing_libraries() -> Iterator[None]:
    """Turns a failed import of a library into one line that says what to install. Also a decorator."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "treerules").partition(".")[0]
        if library == "treerules" or find_spec(library):  # a broken installation, for which the traceback is the help
            raise
        raise _missing(library) from None


def require(*libraries: str) -> None:
    """For a job that imports these only later, and should not fail half-way."""
    for library in libraries:
        if not find_spec(library):
            raise _missing(library)


def _missing(library: str) -> MissingLibraryError:
    wanted = _EXTRAS.get(library, "treerules")
    return MissingLibraryError(f"This needs {library}, which treerules-engine leaves out. Run: pip install {wanted}")
