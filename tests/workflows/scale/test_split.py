"""A page and a mark sheet for each school, with nothing of any other."""

import re

import attrs
import pandas as pd
import pytest

import cjlink as api
from cjlink.errors import InputError
from cjlink.kernel.files import SetAsideWarning
from cjlink.model import Caveat
from cjlink.workflows.scale.selectors import values_by_item
from cjlink.workflows.scale.split.shares import shares_of
from tests.progress_designs import SCHOOLS, two_years

pytestmark = pytest.mark.draws

ROWS, ITEMS = two_years(3, pupils=48)
LISTED = ITEMS.drop(columns="theta").assign(name=ITEMS["pupil"].str.replace("p", "Child "))


@pytest.fixture(scope="module")
def scale():
    fitted = api.fit_scale(ROWS, items=LISTED, unit=(500, 50), title="Ash, Birch, Cedar and Dale")
    return api.grade_scale(fitted, cuts=480, levels="fail,pass").scale


def with_schools(scale, schools):
    columns = scale.input.item_columns.assign(school=schools)
    return attrs.evolve(scale, input=attrs.evolve(scale.input, item_columns=columns))


def test_a_schools_files_hold_its_own_pupils_and_nothing_of_the_others(scale, cjlink, tmp_path):
    api.fit_scale(scale, out=tmp_path / "s")
    out = tmp_path / "schools"
    cjlink("report", tmp_path / "s", "--split", "school", "--out", out, "--show", "name")
    for school in SCHOOLS:
        page = (out / f"{school}.html").read_text("utf-8")
        both = page + (out / f"{school}.csv").read_text("utf-8")
        own, others = (LISTED[(LISTED["school"] == school) == x] for x in (True, False))
        assert all(text in page for text in [*own["item"], *own["name"]])
        secrets = {*others[["item", "pupil", "name", "school"]].to_numpy().ravel(), *ROWS["judge"]}
        assert [text for text in secrets if text in both] == []
        # The chart has a dot for each of its own items, and one in its legend.
        assert len(re.findall(r'<use [^>]*style="fill: #0072b2', page)) == len(own) + 1

        sheet = pd.read_csv(out / f"{school}.csv").set_index("item_id")
        stored = scale.items.set_index("item_id").loc[own["item"]]
        assert sheet["score"].to_dict() == pytest.approx(stored["mean"].to_dict())
        assert ((sheet["grade"] == "pass") == (sheet["score"] >= 480)).all()


def test_a_school_stands_against_the_whole_as_compare_says(scale):
    ash = next(shares_of(scale, values_by_item(scale, "school"))).standings[1]
    asked = scale.compare("set=2025,school=Ash", "2025")
    assert (ash.gap.mean, ash.gap.sd) == pytest.approx((asked.mean, asked.sd), rel=0.05, abs=0.3)
    assert ash.whole.mean == pytest.approx(scale.sets["mean"][1])


def test_a_whole_that_would_give_away_a_few_others_is_not_shown(scale):
    schools = ["Small" if at in (0, 1, 50) else "Large" for at in range(len(LISTED))]
    large, small = shares_of(scale, pd.Series(schools, dtype=object))
    assert [each.whole for each in large.standings] == [None, None]
    assert [each.whole.size for each in small.standings] == [48, 48]


def test_other_schools_that_are_sets_or_in_warnings_are_not_named(tmp_path):
    year = ITEMS[ITEMS["set"] == "2024"]
    rows = ROWS[ROWS["winner"].isin(year["item"]) & ROWS["loser"].isin(year["item"])]
    scale = api.fit_scale(rows, items=year[["item"]].assign(set=year["school"]), origin="Birch")
    warned = attrs.evolve(scale, caveats=(Caveat("one_sided", "Cedar won everything."),))
    api.split_report(warned, "set", tmp_path)
    page = (tmp_path / "Ash.html").read_text("utf-8")
    assert not re.search("Birch|Cedar|Dale", page)
    assert "1 warning (one sided)" in page
    assert "it is the work of every set" in page


def test_any_name_gets_a_file_of_its_own_within_the_folder(scale, tmp_path):
    names = {"Ash": "../St <b>Mary's", "Birch": "..\\St <b>Mary's", "Cedar": "NUL", "Dale": ""}
    renamed = with_schools(scale, scale.input.item_columns["school"].map(names).astype(object))
    found = api.split_report(renamed, "school", tmp_path / "out")
    pages = sorted(tmp_path.rglob("*.html"))
    assert [path.parent.name for path in pages] == ["out"] * 3
    assert all(re.fullmatch(r"[\w ]+_[0-9a-f]{6}", path.stem) for path in pages)
    assert not any("<b>Mary" in path.read_text("utf-8") for path in pages)
    assert found.iloc[-1].tolist() == ["", 24, "", ""]


def test_only_a_file_that_was_edited_is_kept_aside(scale, tmp_path):
    one = with_schools(scale, "Ash")
    api.split_report(one, "school", tmp_path)
    (tmp_path / "Ash.csv").write_text("mine")
    with pytest.warns(SetAsideWarning):
        api.split_report(one, "school", tmp_path, title="Writing")
    assert {path.name for path in tmp_path.glob("A*")} == {"Ash.csv", "Ash.html", "Ash-kept.csv"}


def test_a_school_that_is_spelt_in_two_ways_is_refused(scale, tmp_path):
    misspelt = with_schools(scale, scale.input.item_columns["school"].replace("Birch", "ASH"))
    with pytest.raises(InputError, match="spelt in two ways"):
        api.split_report(misspelt, "school", tmp_path)
