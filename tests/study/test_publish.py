from pathlib import Path

import pytest

from palrnn.study.config import Study
from palrnn.study.publish import MOST_BYTES, check_publishable, publish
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


def test_too_much_for_git_is_refused_and_pdfs_do_not_count(tmp_path):
    pdf, png = (tmp_path / f"study/figures/a.{kind}" for kind in ("pdf", "png"))
    for path in (pdf, png):
        write_text(path, "x" * (MOST_BYTES + 1))
    with pytest.raises(InputError, match="limited to 15 MB"):
        publish([pdf, png], [], tmp_path / "published", tau=16, seed=0)
    assert not (tmp_path / "published").exists()
    publish([pdf], [], tmp_path / "published", tau=16, seed=0)
    assert (tmp_path / "published/figures/a.pdf").exists()


def test_another_study_is_refused_unless_told():
    published = Path(__file__).parents[2] / "results/published"
    check_publishable(Study(name="reproduction"), published)
    check_publishable(Study(name="smoke", replace_published=True), published)
    with pytest.raises(InputError, match="replace_published=true"):
        check_publishable(Study(name="smoke"), published)
