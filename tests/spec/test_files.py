import io
import sys

import pytest

from trailhound.errors import InputError
from trailhound.spec import Seed
from trailhound.spec.files import MAX_SPEC_BYTES, load_seeds_file, load_spec_file

SPEC = {"seeds": ["https://example.com/café"], "limits": {"max_pages": 5}}
SPEC_FILES = {
    "s.json": '{"seeds": ["https://example.com/café"],\n "limits": {"max_pages": 5}}\n',
    "s.toml": 'seeds = ["https://example.com/café"]\n[limits]\nmax_pages = 5\n',
    "s.YML": "seeds:\n  - https://example.com/café\nlimits:\n  max_pages: 5\n",
}
URL_A, URL_B = "https://a.example/", "https://b.example/x,y"
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, text, encoding="utf-8", newline="\n"):
        (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
        return tmp_path / name

    return write_file


@pytest.mark.parametrize("name", SPEC_FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_load_spec_file_accepts_any_format_encoding_and_newline(write_file, name, encoding, newline):
    assert load_spec_file(write_file(name, SPEC_FILES[name], encoding, newline)) == SPEC


def test_load_spec_file_keeps_ambiguous_yaml_scalars_as_strings(write_file):
    text = "no: [NO, 010, 1:30, 2024-01-02, 1e3, -2, 0.5, true, null]"
    expected = {"no": ["NO", "010", "1:30", "2024-01-02", 1000.0, -2, 0.5, True, None]}
    assert load_spec_file(write_file("s.yaml", text)) == expected


def test_load_spec_file_supports_yaml_anchors_and_merges(write_file):
    text = "a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}"
    assert load_spec_file(write_file("s.yaml", text))["b"] == {"x": 1, "y": 3}


def test_load_spec_file_allows_a_json_key_in_several_objects(write_file):
    text = r'{"a": {"a": "\"a\": {"}, "b": [{"a": 1}, {"a": 2}]}'
    assert load_spec_file(write_file("s.json", text))["a"] == {"a": '"a": {'}


INVALID_SPEC_FILES = [
    ("s.json", '{"a": 1,\n"b": {"a": 1},\n"a": 2}', "line 3: the key 'a' is given twice"),
    ("s.yaml", "a:\n  - b: 1\n    b: 2", "line 3: the key 'b' is given twice"),
    ("s.toml", "a = 1\na = 2\n", "line 2"),
    ("s.json", '{\n"a": nope}', "line 2.*not valid JSON"),
    ("s.yaml", "a: 1\n\tb: 2", "line 2: not valid YAML"),
    ("s.yaml", "a: !!python/name:os.getcwd", "line 1: not valid YAML"),
    ("s.yaml", "a: \x01", "not valid YAML"),
    ("s.yaml", ALIAS_BOMB, "aliases"),
    ("s.yaml", "a: &a [*a]", "aliases"),
    ("s.yaml", "[" * 100_000, "nest"),
    ("s.json", "[" * 100_000, "nested too deeply"),
    ("s.toml", "a = " + "[" * 100_000, "nested too deeply"),
    ("s.json", "[]", "one object"),
    ("s.yaml", "# nothing", "one object"),
    ("s.json", " \n", "empty"),
    ("s.json", " " * (MAX_SPEC_BYTES + 1), "16 MiB"),
    ("s.txt", "{}", ".json, .toml"),
]


@pytest.mark.parametrize(("name", "text", "message"), INVALID_SPEC_FILES, ids=range(len(INVALID_SPEC_FILES)))
def test_load_spec_file_reports_the_file_name_and_cause(write_file, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load_spec_file(write_file(name, text))


def test_loaders_report_a_missing_file_and_a_legacy_encoding(write_file, tmp_path):
    with pytest.raises(InputError, match=r"gone\.json: No such file"):
        load_spec_file(tmp_path / "gone.json")
    with pytest.raises(InputError, match="line 2 is not UTF-8"):
        load_seeds_file(write_file("seeds.txt", f"{URL_A}\n{URL_A}café\n", "cp1252"))


@pytest.mark.parametrize(
    "text",
    [
        f"{URL_A}\n{URL_B}",
        f"\ufeff# vendors, all\r\n\r\n  a.example  # the first\r\n{URL_B}\u00a0\r\n",
        f"URL\n{URL_A}\n{URL_B}\n",
        f'Vendors\n"{URL_A}"\n"{URL_B}"\n',
        f'Vendor list\n\nName,Company website,\nOne,{URL_A},\n,,\n# later\n"Two\nlines","{URL_B}",\n',
        f"sep=;\nNom;Lien\nUn;{URL_A}\nDeux;{URL_B}\n",
        f"Site\tLink\nOne\t{URL_A}\nTwo\t{URL_B}\n",
        f'#,url\n1,{URL_A}\n#,url\n2,"{URL_B}"\n',
    ],
)
def test_load_seeds_file_accepts_lists_and_csv_dialects(write_file, text):
    assert load_seeds_file(write_file("seeds.csv", text)) == [Seed(url=URL_A), Seed(url=URL_B)]


def test_load_seeds_file_allows_empty_tag_and_priority_cells(write_file):
    seeds = load_seeds_file(write_file("seeds.csv", f"Priority; URL; Tag\n2.5; {URL_A}; news\n;{URL_B}\n"))
    assert seeds == [Seed(url=URL_A, tag="news", priority=2.5), Seed(url=URL_B)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{URL_A}\n\nnot a url\n", "line 3: 'not a url' is not a web address"),
        (f"htp://a.example\n{URL_A}\n", "line 1: 'htp://a.example' is not a web address"),
        (f"my site.example\n{URL_A}\n", "line 1: "),
        (f"{URL_A}\n{URL_A} {URL_B}\n", "line 2: .* more than a URL"),
        (f"{URL_A}\na.example,news\n", "line 2: .* more than a URL"),
        (f"{URL_A},news,1\n{URL_A}x,shop,2\n", "line 1: .*several columns"),
        (f"url,tag\n{URL_A},a\n{URL_B},b\n", "line 3: the row has more columns"),
        (f"url,priority\n{URL_A},high\n", "line 2: priority"),
        (f'url,note\n{URL_A},"open\n{URL_A}x,b\n', "line 2: check the quotation marks"),
        (f"old link,new link\n{URL_A},{URL_A}\n", "line 1: name exactly one column url"),
        ("# nothing\nurl,tag\n", "the file contains no URL"),
    ],
)
def test_load_seeds_file_reports_the_invalid_line(write_file, text, message):
    with pytest.raises(InputError, match=f"seeds.csv: {message}"):
        load_seeds_file(write_file("seeds.csv", text))


def test_load_seeds_file_reads_a_long_list_from_standard_input(monkeypatch):
    urls = [f"{URL_A}{number}" for number in range(100_000)]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(urls).encode())))
    assert [seed.url for seed in load_seeds_file("-")] == urls
