import random
from pathlib import Path

import pytest
from syclink import limits
from syclink.errors import InputError
from syclink.linkline import depfile, handover, response

AWKWARD = "ab \t\n\r'\"\\$,%;#é\udcff"


def words(generator, alphabet=AWKWARD):
    return ["".join(generator.choices(alphabet, k=generator.randrange(8))) for _ in range(6)]


def test_quoting():
    text = "a\r\n'b c' \"d \\\" e\"f  g\\ h '' \"it's\" 'open"
    assert response.split(text) == ["a", "b c", 'd " ef', "g h", "", "it's", "open"]


def test_any_words_survive_a_response_file():
    generator = random.Random(3)
    for _ in range(500):
        original = words(generator)
        Path("file").write_bytes(response.join(original))
        assert response.expand(["@file"]) == original


def test_any_option_survives_the_handover():
    generator = random.Random(4)
    for _ in range(500):
        option = "--allow=" + "".join(words(generator))
        encoded = handover.encode(option)
        assert not set(encoded[4:]) & set(" ,$;'\"\\#")
        assert handover.decode(encoded) == option


def test_any_paths_survive_a_dependency_file():
    generator = random.Random(5)
    for _ in range(500):
        paths = list(dict.fromkeys(f"/{word}.h" for word in words(generator, "ab $#é(")))
        text = depfile.with_prerequisites("out.o: \\\n in.c\n", paths, phony=True)
        assert depfile.prerequisites(text) == ["in.c", *paths]


def test_word_that_names_no_file_stays():
    assert response.expand(["@absent"]) == ["@absent"]


def test_limits(monkeypatch):
    Path("loop").write_text("@loop")
    with pytest.raises(InputError, match="nest more than 32"):
        response.expand(["@loop"])
    for level in range(30):
        Path(str(level)).write_text(f"@{level + 1} @{level + 1}")
    with pytest.raises(InputError, match="exceed 10000 files"):
        response.expand(["@0"])
    monkeypatch.setattr(limits, "TEXT_BYTES", 100)
    Path("long").write_text("x" * 101)
    with pytest.raises(InputError, match="exceed"):
        response.expand(["@long"])


def test_utf16_is_refused_by_name():
    Path("wide").write_text("a.o b.o", encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        response.expand(["@wide"])
