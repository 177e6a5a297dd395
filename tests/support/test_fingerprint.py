import pytest

from palrnn.support import fingerprint


@pytest.fixture
def hash_after(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_SOURCE_ROOT", tmp_path)
    (tmp_path / "palrnn").mkdir()

    def write_and_hash(**modules):
        for name, source in modules.items():
            (tmp_path / "palrnn" / f"{name}.py").write_text(source)
        fingerprint._parse.cache_clear()
        return fingerprint.code_hash.__wrapped__("palrnn.top")

    yield write_and_hash
    fingerprint._parse.cache_clear()


def test_only_code_that_is_imported_changes_the_hash(hash_after):
    first = hash_after(top="def f():\n from palrnn import used", used="'Doc.'\nx = 1", other="")
    assert hash_after(other="y = 2", used="'New doc.'\nx = 1  # why") == first
    assert hash_after(used="'Doc.'\nx = 2") != first
