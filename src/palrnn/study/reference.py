"""The reference files that follow from the declarations: python -m palrnn.study.reference"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from pydantic_core import to_jsonable_python

from palrnn.settings.base import Settings
from palrnn.settings.validation import section_of
from palrnn.study.arms import ABLATION_PREFIX, ARMS
from palrnn.study.columns import RUN_COLUMNS, TABLES
from palrnn.study.config import NEED_REGIMES, ON_REQUEST, PARTS, Study
from palrnn.support.files import write_text

_NOTICE = "<!-- Written by `python -m palrnn.study.reference`. Do not edit. -->"
_PLAIN_ERROR = re.compile(r"Its standard error\.|Monte Carlo standard error of `\w+`\.")


def reference_files() -> dict[str, str]:
    schema = Study.model_json_schema()
    del schema["required"]  # Only `name` is, and the file's stem supplies it.
    return {
        "config/schema.json": json.dumps(schema, indent=2, ensure_ascii=False) + "\n",
        "config/README.md": "\n\n".join(_config_page()) + "\n",
        "workflow/tables.md": "\n\n".join(_tables_page()) + "\n",
    }


def _config_page() -> Iterator[str]:
    yield f"{_NOTICE}\n# Config keys"
    yield (
        "A config file may set any of these keys, and the others keep their defaults. "
        "`config/schema.json` gives their types and ranges."
    )
    yield _keys(Study)
    yield "`skip` takes " + ", ".join(f"`{part}`" for part in PARTS) + "."
    yield "`also` takes " + ", ".join(f"`{part}`" for part in (*ON_REQUEST, *NEED_REGIMES)) + "."
    for key, field in Study.model_fields.items():
        if section := section_of(Study, key):
            yield from (f"## `{key}`", str(field.description), _keys(section))


def _keys(settings: type[Settings]) -> str:
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in settings.model_fields.items():
        if not section_of(settings, key):
            default = "" if field.is_required() else json.dumps(to_jsonable_python(field.default))
            lines.append(f"| `{key}` | {f'`{default}`' if default else ''} | {field.description} |")
    return "\n".join(lines)


def _tables_page() -> Iterator[str]:
    yield f"{_NOTICE}\n# Tables"
    yield (
        "A study writes these CSV files to `results/NAME/tables/`. Values are in model units: the "
        "data are standardised by their training part. For evidence in the data's own units, "
        "subtract the sum of log `data_scale`. A cell with no value is empty, and a failed run "
        "keeps its row. A column marked ± has its Monte Carlo standard error in `NAME_se`."
    )
    yield from ("## Run columns", _columns("Column", _as_code(RUN_COLUMNS)))
    ablation = {f"{ABLATION_PREFIX}NAME": "An arm with the settings of the ablation NAME."}
    yield from (
        "## Arms",
        _columns("Arm", _as_code({n: arm.description for n, arm in ARMS.items()} | ablation)),
    )
    yield (
        "`calibrated` is measured at every τ, and the other arms at the fine-tuning interval. "
        "Ablations get evidence and dynamics only."
    )
    first_in = dict.fromkeys(RUN_COLUMNS.items(), "the run columns")
    for name, table in TABLES.items():
        own, repeated = {}, defaultdict(list)
        errors = {c for c, meaning in table.columns.items() if _PLAIN_ERROR.fullmatch(meaning)}
        for column, meaning in table.columns.items():
            if column in errors:
                continue
            label = f"`{column}`" + " ±" * (f"{column}_se" in errors)
            if (home := first_in.setdefault((column, meaning), f"{name}.csv")) == f"{name}.csv":
                own[label] = meaning
            else:
                repeated[home].append(label)
        notes = [
            "It starts with the run columns."
            if len(labels) == len(RUN_COLUMNS) and home == "the run columns"
            else f"It has {', '.join(labels)} as in {home}."
            for home, labels in repeated.items()
        ]
        yield f"## {name}.csv"
        yield " ".join([table.description, *notes])
        if own:
            yield _columns("Column", own)


def _as_code(meanings: Mapping[str, str]) -> dict[str, str]:
    return {f"`{name}`": meaning for name, meaning in meanings.items()}


def _columns(heading: str, meanings: Mapping[str, str]) -> str:
    rows = (f"| {name} | {meaning} |" for name, meaning in meanings.items())
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *rows])


if __name__ == "__main__":
    for file, content in reference_files().items():
        write_text(file, content)
