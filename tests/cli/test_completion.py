import pytest


@pytest.fixture
def complete(cli, monkeypatch):
    """Ask as the script that `--install-completion` writes for bash does."""

    def ask(line):
        monkeypatch.setenv("_KSS_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", line.replace(" ", "\n"))
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
        return cli().out.split()

    return ask


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("kss pl", ["plan", "plugins"]),
        ("kss trace ge", ["generate"]),
        ("kss apply --fail", ["--fail-on-pending"]),
        ("kss replay -o ", ["table", "json", "yaml"]),
        ("kss schema sw", ["sweep", "sweep-file"]),
        ("kss apply -f ", []),  # The shell then offers files.
    ],
)
def test_completion(complete, line, offers):
    assert complete(line) == offers


def test_zsh_is_answered_too(cli, monkeypatch):
    monkeypatch.setenv("_KSS_COMPLETE", "complete_zsh")
    monkeypatch.setenv("_TYPER_COMPLETE_ARGS", "kss apply --fail")
    assert "--fail-on-pending" in cli().out
