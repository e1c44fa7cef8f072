from stresskit.cli.console import note, say, show
from stresskit.exhibits import Table


def test_a_users_text_is_neither_markup_nor_a_terminal_command(capsys):
    text = "[/bold] :smile: \x1b[2J"
    say(text)
    note(text)
    show(Table(title=text, columns=[text], rows=[[text]], note=text))
    printed = "".join(capsys.readouterr())
    assert printed.count("[/bold] :smile:") == 6
    assert "\x1b" not in printed
