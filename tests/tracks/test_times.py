"""Times as loggers and people write them, and the gaps between them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmsim as ss
from tests.tracks.tables import load, refused


def rows(times, header="time"):
    return f"{header},id,x,y", *(f"{time},1,{n},0" for n, time in enumerate(times))


def times_of(times, header="time", **keywords):
    """The rows must come out in the order in which they were written."""
    episode = load(*rows(times, header), **keywords).episode()
    assert episode.positions[:, 0, 0].tolist() == list(range(len(times)))
    return episode.times.tolist()


@pytest.mark.parametrize(
    ("header", "style"),
    [
        ("Date,Time", "%Y/%m/%d,%H:%M:%S"),
        ("Date,Time", "%d.%m.%Y,%H:%M"),
        ("LMT_Date,fix_date,LMT_Time", "%m/%d/%Y,2000-01-01,%I:%M:%S %p"),
        ("Year,Month,Day,Hour,Minute", "%Y,%m,%d,%H,%M"),
        ("timestamp", "%d/%m/%Y %H:%M:%S"),
        ("DateTime", "%d-%b-%y %I:%M %p"),
        ("date", "%Y-%m-%d %H:%M:%S UTC"),
        ("time", "%H:%M:%S"),
    ],
)
def test_days_do_not_fold_into_one(header, style):
    stamps = (datetime(2025, 1, 30, 16) + timedelta(hours=4 * n) for n in range(14))
    named = {"time": "LMT_Time"} if "LMT" in header else {}
    found = times_of([each.strftime(style) for each in stamps], header, **named)
    assert found == [4 * 3600 * n for n in range(14)]


@settings(max_examples=25)
@given(st.integers(0, 86399), st.integers(1, 900), st.integers(0, 99))
def test_times_of_day_pass_midnight_in_any_order_of_rows(start, interval, seed):
    seconds = start + interval * np.arange(24)
    clock = pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S")
    table = pd.DataFrame({"time": clock, "x": seconds, "y": 0})
    episode = ss.load_tracks(table.sample(frac=1, random_state=seed)).episode()
    np.testing.assert_array_equal(episode.positions[:, 0, 0], seconds)
    np.testing.assert_array_equal(episode.times, seconds - start)


def test_times_of_day_that_may_be_of_several_days_are_refused():
    twice = [f"08:{minute:02}:{second}" for second in (10, 40) for minute in range(9)]
    refused("line 11: .*more than one day", *rows(twice))
    refused("more than one day", *rows(["00:00:00", "00:00:10", "23:59:40", "23:59:50"]))


def test_a_date_in_two_orders_is_settled_by_its_format():
    dates = "01/02/2025 10:00", "01/03/2025 10:00"
    refused("time_format='%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'", *rows(dates))
    assert times_of(dates, time_format="%d/%m/%Y %H:%M") == [0, 28 * 86400]
    assert times_of(dates, time_format="%m/%d/%Y %H:%M") == [0, 86400]
    refused("time_format", *rows(["10:58", "10:59"]))
    assert times_of(["10:58", "10:59"], time_format="%M:%S") == [0, 1]


@pytest.mark.parametrize(
    "zone",
    ["Europe/Berlin", "America/Chicago", "Australia/Sydney", "Africa/Cairo", "Asia/Hebron"],
)
@pytest.mark.parametrize("half", ["2025-02-01", "2025-08-01"])
def test_a_change_of_the_clock_needs_the_zone_and_then_leaves_no_trace(zone, half):
    hours = pd.date_range(half, periods=24 * 150, freq="h", tz=zone)
    change = hours[np.flatnonzero(np.diff([x.utcoffset() for x in hours]))[0]]
    stamps = pd.date_range(change - pd.Timedelta("2h"), periods=18, freq="20min")
    local = stamps.strftime("%Y-%m-%d %H:%M:%S")
    refused("jumps by an hour.*`timezone`", *rows(local))
    assert times_of(local, timezone=zone) == [1200 * n for n in range(18)]
    assert load(*rows(local), timezone=zone).episode().start == stamps[0].tz_convert(UTC)


@pytest.mark.parametrize("scale", [1, 10**3, 10**6, 10**9])
def test_unix_time_in_each_unit(scale):
    start = int(datetime(2024, 5, 31, tzinfo=UTC).timestamp())
    episode = load(*rows([(start + 2 * n) * scale for n in range(3)])).episode()
    assert episode.times.tolist() == [0, 2, 4]
    assert episode.start == datetime(2024, 5, 31, tzinfo=UTC)


def test_a_spreadsheets_days():
    days = [f"{45658 + n / 72:.10f}" for n in range(3)]
    refused("time_unit='d'", *rows(days))
    assert times_of(days, time_unit="d") == [0, 1200, 2400]
    assert load(*rows(days), time_unit="d").episode().start == datetime(2025, 1, 1)


@pytest.mark.parametrize(
    ("header", "keywords", "interval"),
    [
        ("frame", {"fps": 20}, 0.1),
        ("t", {"fps": 4}, 0.5),
        ("t", {"time_unit": "min"}, 120),
        ("Time (ms)", {}, 0.002),
        ("time_ms", {}, 0.002),
        ("# framerate: 8 fps\nframe", {}, 0.25),
    ],
)
def test_numbers_become_seconds(header, keywords, interval):
    assert times_of([0, 2, 4], header, **keywords) == [0, interval, 2 * interval]


@pytest.mark.parametrize(
    ("times", "header", "keywords", "message"),
    [
        ([0, 0.5], "time", {"fps": 25}, "fps: is for whole frames"),
        ([0, 1], "time (s)", {"time_unit": "ms"}, "time_unit: the table says"),
        ([0, 1], "time", {"timezone": "UTC"}, "timezone: is for local dates"),
        ([0, 1], "time", {"timezone": "Berlin"}, "timezone: unknown zone"),
        (["10:00:00"], "time", {"fps": 25}, "fps: is for numbers"),
        (["2025-03-30 02:30"], "time", {"timezone": "Europe/Paris"}, "line 2.*skip this time"),
        (["2025-01-01 10:00Z", "2025-01-01 11:00"], "time", {}, "line 3.*no offset"),
        (["2025-01-01 10:00", "2025-01-01 25:00"], "time", {}, "line 3.*like the others"),
        (["1.2.2025,5", "1.2.2025,9", "2.2.2025,7"], "date,t", {}, "again on each date"),
    ],
)
def test_what_cannot_take_effect_or_be_right_is_refused(times, header, keywords, message):
    refused(message, *rows(times, header), **keywords)


@pytest.mark.parametrize("lag", [0, 0.25])
def test_a_pause_that_all_share_is_a_gap(lag):
    times = [start + n for start in (0, 5000) for n in range(7)]
    lines = [f"{t + lag * i},{i},{t + lag * i},{i}" for t in times for i in range(3)]
    tracks = load("t,id,x,y", *lines)
    episode = tracks.episode()
    assert len(episode.times) <= len(times) + 1
    assert np.isnan(episode.at([7.5, 2500, 4998], [0, 1, 2])).all()
    with ss.using_backend("python"):
        table = tracks.metrics()
    assert table.speed.dropna().tolist() == pytest.approx([1] * (len(episode.times) - 3))
    assert table.groups.isna().sum() == 1 and table.groups.mean() == 1
    bridged = load("t,id,x,y", *lines, max_gap=6000).episode()
    assert bridged.at(2500, [0])[0, 0] == pytest.approx(2500 + 2 * lag)
