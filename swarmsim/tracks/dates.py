"""Dates and times as people write them, and the changes of local clocks."""

import re

import numpy as np
import pandas as pd

from swarmsim.config.cells import Table, is_missing
from swarmsim.engine import Array

MICROSECONDS = 1_000_000
HOUR, DAY = 3600 * MICROSECONDS, 86400 * MICROSECONDS

_DATES = [
    *(order.replace("/", mark) for mark in "/-." for order in ("%Y/%m/%d", "%d/%m/%Y", "%d/%m/%y")),
    *(order.replace("/", mark) for mark in "/-" for order in ("%m/%d/%Y", "%m/%d/%y", "%y/%m/%d")),
    *("%Y%m%d", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
_ZONE = r"\d(?:Z| ?UTC| ?GMT)$|:\d\d(?:[.,]\d+)? ?[-+]\d\d:?(?:\d\d)?$"
# One for each rule of summer time that was in force in 2025, the most widespread first.
_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago", "Africa/Cairo"),
    *("Africa/Casablanca", "America/Havana", "Asia/Jerusalem", "Asia/Beirut", "Asia/Gaza"),
    *("Atlantic/Azores", "America/Nuuk", "Pacific/Easter", "Pacific/Chatham"),
)


def microseconds(times: pd.Series) -> Array:
    """Of durations, or since 1970. A float holds those exactly."""
    if times.dtype.kind == "M" and times.dt.tz is not None:
        times = times.dt.tz_convert(None)
    whole = times.dt.as_unit("us").to_numpy().view(np.int64)
    return np.where(times.isna(), np.nan, whole)


def stamps_of(table: Table, column: int, time_format: str | None) -> tuple[Array, bool]:
    """A column of dates and times in microseconds, and whether they state their zone."""
    cells = table.cells(column)
    if cells.dtype.kind == "M" and not time_format:
        return microseconds(cells), cells.dt.tz is not None
    codes, texts = table.texts(column)
    missing = is_missing(texts)
    texts = texts.where(~missing)
    if time_format:
        stamps = pd.to_datetime(texts, format=time_format, utc=True, errors="coerce")
        zoned = np.full(len(texts), "%z" in time_format.lower())
    else:
        stamps = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        if (stamps.isna() & ~missing).any():
            stamps = _as_people_write(texts, table, column, codes)
        zoned = texts.str.contains(_ZONE, na=False).to_numpy(bool)
    if (bad := stamps.isna().to_numpy() & ~missing).any():
        usual = "seconds, a time such as 14:30:05.2, or a date such as 2024-05-31 14:30:05.2"
        advice = f"{usual}; say how it is written with `time_format`"
        wanted = f"written as {time_format!r}" if time_format else advice
        wanted = "a date and time like the others" if stamps.notna().any() else wanted
        raise table.error(bad[codes], column, f"{texts[bad].iloc[0]!r:.40} is not {wanted}")
    if zoned.any() and (bad := ~zoned & ~missing).any():
        problem = f"{texts[bad].iloc[0]!r:.40} has no offset from UTC, though other times have"
        raise table.error(bad[codes], column, problem)
    return microseconds(stamps)[codes], bool(zoned.any())


def _as_people_write(texts: pd.Series, table: Table, column: int, codes: Array) -> pd.Series:
    """The date in the one order that fits the whole column, and then a time of day."""
    pattern = r"^(.*?)(?:[ T,]+(\d\d?:\d\d.*?))? ?(?:([AP])\.?M\.?)?$"
    date, clock, half = (x for _, x in texts.str.extract(pattern, re.IGNORECASE).items())
    readings = {form: pd.to_datetime(date, format=form, errors="coerce") for form in _DATES}
    most = max(each.count() for each in readings.values())
    (form, days), *others = [pair for pair in readings.items() if pair[1].count() == most]
    for other, differing in ((x, (own != days) & days.notna()) for x, own in others):
        if differing.any():
            text = texts[differing].iloc[0]
            rest = _clock_format(text.removeprefix(date[differing].iloc[0]))
            advice = f"give time_format={form + rest!r} or {other + rest!r}"
            problem = f"{text!r:.40} can be read in two orders; {advice}"
            raise table.error(differing.to_numpy()[codes], column, problem)
    clock = clock.fillna("00:00").str.replace(",", ".").str.replace(" ?(UTC|GMT)$", "", regex=True)
    iso = days.dt.strftime("%Y-%m-%d ").astype(object) + clock.astype(object)
    stamps = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    hour = clock.str.partition(":")[0].astype(int)
    late = hour % 12 - hour + 12 * half.isin(["P", "p"])
    return stamps + pd.to_timedelta(late.where(half.notna(), 0), "h")


def _clock_format(text: str) -> str:
    """The format of what follows a date, such as " 14:30:05"."""
    has_half = bool(re.search("[AP]M", text, re.IGNORECASE))
    fields = iter(["%I" if has_half else "%H", "%M", "%S", "%f"])
    text = re.sub(r"(Z|[-+]\d\d:?(\d\d)?)$", "%z", text)
    return re.sub("(?i)[AP]M", "%p", re.sub(r"\d+", lambda _: next(fields, ""), text))


def _stamps(local: Array) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(local.astype(np.int64).view("M8[us]"))


def _is_odd(local: Array, zone: str) -> Array:
    """Whether each of these times comes twice in a zone, or never."""
    return _stamps(local).tz_localize(zone, ambiguous="NaT", nonexistent="NaT").isna()


def in_utc(local: Array, tracks: Array, zone: str) -> tuple[Array, Array]:
    """With a mask of the times that cannot be placed.

    In the hour that comes twice, a track's rows are of the second from where its clock goes back.
    """
    summer = np.ones(len(local), bool)
    twice = np.flatnonzero(_is_odd(local, zone))
    unknown = np.zeros(len(local), bool)
    for _, own in pd.Series(twice).groupby([tracks[twice], local[twice] // DAY]):
        rows = own.to_numpy()
        (back,) = np.nonzero(np.diff(local[rows]) <= 0)
        if len(back) == 1:
            summer[rows[back[0] + 1 :]] = False
        else:
            unknown[rows] = True
    stamps = _stamps(local).tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    return microseconds(pd.Series(stamps)), unknown | stamps.isna()


def clock_change(local: Array, tracks: Array) -> tuple[int, str] | None:
    """A row before which a track's clock jumps by an hour, and a zone whose clocks did so then."""
    days = pd.unique(np.floor(local / DAY)) * DAY
    hours = (days[:, None] + np.arange(0.5, 24) * HOUR).ravel()
    zones = [zone for zone in _ZONES if _is_odd(hours, zone).any()]
    if not zones:  # as on all but a few days of the year
        return None
    order = np.argsort(tracks, kind="stable")
    times, same = local[order], np.diff(tracks[order]) == 0
    steps = np.diff(times)
    usual = np.median(steps[same]) if same.any() else 0
    jumps = np.flatnonzero(same & (abs(abs(steps - usual) - HOUR) <= min(abs(usual), HOUR) / 2))
    for zone in zones if len(jumps) and abs(usual) <= HOUR else ():
        for jump in jumps[_is_odd(times[jumps] + steps[jumps] / 2, zone)][:1]:
            return int(order[jump + 1]), zone
    return None


def past_midnight(clock: Array, agents: Array) -> tuple[Array, int | None]:
    """One episode's times of day, counted on from its first midnight.

    With them comes a row at which that is in doubt, if there is one.
    """
    order = np.argsort(agents, kind="stable")
    same = np.diff(agents[order]) == 0
    steps = np.diff(clock[order]) * same
    distinct = np.unique(clock)
    # The stretches of the day in which nobody is seen. The last one is that over midnight.
    pauses = np.diff(distinct, append=distinct[0] + DAY)
    firsts = order[np.append(True, ~same)]
    if (steps >= 0).all() and np.ptp(clock[firsts]) < DAY / 2:
        # Rows that were sorted by the clock, if they run up to midnight and on from it.
        meets = len(pauses) > 2 and pauses[-1] <= 2 * np.median(pauses) and pauses.max() > DAY / 2
        return clock, int(np.argmax(clock > distinct[pauses.argmax()])) if meets else None
    if (steps % DAY < DAY / 2).all() and np.ptp(clock[firsts]) < DAY / 2:
        turns = np.append(0, np.cumsum(steps < 0))
        days = np.empty(len(clock))
        days[order] = turns - np.maximum.accumulate(turns * np.append(True, ~same))
        return clock + DAY * days, None
    # Otherwise the episode begins after its longest pause.
    clock = clock + DAY * (clock < distinct[(pauses.argmax() + 1) % len(pauses)])
    back = np.flatnonzero(np.diff(clock[order]) * same < 0)
    # Rows that are in order, but for a few steps back, are of several days.
    in_doubt = 0 < len(back) < 0.2 * same.sum()
    return clock, int(order[back[0] + 1]) if in_doubt else None
