from pathlib import Path

import pytest

from palrnn.study.config import Study
from palrnn.study.publish import check_publishable, publish
from palrnn.support.errors import InputError
from palrnn.support.files import write_text


def test_only_files_that_publishing_wrote_are_deleted(tmp_path):
    first, second = tmp_path / "study/tables/a.csv", tmp_path / "study/tables/b.csv"
    destination = tmp_path / "published"
    for path in (first, second, destination / "tables/mine.csv"):
        write_text(path, path.name)
    publish([first, second], [], destination, tau=16, seed=0)
    publish([second], [], destination, tau=16, seed=0)
    assert sorted(path.name for path in destination.glob("tables/*")) == ["b.csv", "mine.csv"]


def test_another_study_is_refused_unless_told():
    published = Path(__file__).parents[2] / "results/published"
    check_publishable(Study(name="reproduction"), published)
    check_publishable(Study(name="smoke", replace_published=True), published)
    with pytest.raises(InputError, match="replace_published=true"):
        check_publishable(Study(name="smoke"), published)
