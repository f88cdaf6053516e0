"""The ruleset itself as JSON, which can be loaded again."""

from treerules.formats.executable import ExportError
from treerules.language.json.writer import model_to_json
from treerules.language.limits import MAX_FILE_BYTES
from treerules.model.rules import RuleModel


def write(model: RuleModel) -> str:
    text = model_to_json(model)
    if len(text.encode()) > MAX_FILE_BYTES:
        raise ExportError("JSON", f"it would take over {MAX_FILE_BYTES // 10**6} MB, which is too large to load again.")
    return text
