"""What typer and click must do for us, in every version that we allow."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["solve"], "Missing argument"), (["train", "joint"], "Missing option")],
)
def test_a_missing_argument_is_a_usage_error(offgap, arguments, message):
    assert message in offgap(*arguments, code=2).stderr


def test_a_command_with_arguments_prints_its_help(offgap):
    assert "--time-limit" in offgap("solve", "--help").stdout
