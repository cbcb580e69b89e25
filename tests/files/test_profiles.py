import pytest

from hman_control import InputError, load_profile

SERIAL = 'driver = "serial"\nport = "COM3"\n'


def loaded(folder, text):
    (folder / "lab.toml").write_text(text, encoding="utf-8")
    return load_profile(folder / "lab.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a driver"),
        ('driver = "imperal"', "did you mean imperial.*articares, imperial"),
        ('driver = "serial"', "the key port is missing: give text"),
        (SERIAL + "format_version = 2", "newer hman-control"),
        (SERIAL + "limits.force = 5", "limits: unknown key 'force' .did you mean force_n.*wall_"),
        (SERIAL + "limits.force_n = 500", "limits.force_n must be a number from 1 to 60, not 500"),
        (SERIAL + "limits.force_n = nan", "limits.force_n must be a number"),
        (SERIAL + "limits.force_n = true", "limits.force_n must be a number.*not true"),
        (SERIAL + 'limits.force_n = "7,5"', "limits.force_n must be a number.*not the text '7,5'"),
        (SERIAL + "limits.force_n = 5\nlimits.Force_N = 50", "limits.force_n is given twice"),
        (SERIAL + "limits = 5", "limits must be a table"),
        (SERIAL + "[limits]\nbaud = 115200", "limits: .*baud.* belongs above"),
        (SERIAL + "force_n = 5", r"force_n.* belongs under \[limits\]"),
        (SERIAL + "workspace_m = [0,34, 0,33]", "workspace_m must be a list of 2 .* from 0.02"),
        (SERIAL + 'origin = "hand"', "origin: .*did you mean handle.*handle, home"),
        ('driver = "sim"\nplant.faults = ["swaped_motors"]', "did you mean swapped_motors"),
    ],
)
def test_a_mistake_names_the_key_and_the_cure(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"lab.toml: .*{cause}"):
        loaded(tmp_path, text)


def test_letter_case_and_hyphens_do_not_matter(tmp_path):
    typed = '\ufeffDriver = "Serial"\nPORT = "COM3"\norigin = "Handle"\n[Limits]\nforce-N = 9'
    assert loaded(tmp_path, typed) == loaded(tmp_path, SERIAL + "limits.force_n = 9")
