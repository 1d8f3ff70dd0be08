import yaml

from optatlas.formats.yamlfile import parse_yaml


def test_overriding_a_merged_key_is_no_repeat():
    text = "a: &a {k: 1, j: 1}\ndeep: {b: &b {<<: *a, k: 2}}\nc: {<<: *b, j: 3}"
    assert parse_yaml(text, "x") == yaml.safe_load(text)
    assert parse_yaml(text, "x")["c"] == {"k": 2, "j": 3}
