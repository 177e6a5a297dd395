"""The names of stored files. The other tests here open real files under these names."""

from palrnn.settings.finetuning import GuardedSettings
from palrnn.support.migrations import revision_names, revision_number, settings_key


def test_only_an_unset_hidden_noise_is_left_out_of_a_name():
    assert settings_key(GuardedSettings())["hidden_noise"] == 1e-6
    key = settings_key(GuardedSettings(hidden_noise=None, gate_noise=None))
    assert "hidden_noise" not in key and key["gate_noise"] is None


def test_every_name_of_a_revision_gives_its_number_back():
    for number in (1, 2):
        assert {revision_number("saem", name) for name in revision_names("saem", number)} == {
            number
        }
