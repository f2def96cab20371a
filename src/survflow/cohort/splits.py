"""Which subjects are held out for testing. Light enough for a config to import."""

from __future__ import annotations

import hashlib
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from ..errors import SurvflowError
from ..settings import Settings
from .settings import Texts

if TYPE_CHECKING:
    from ..arrays import Bools
    from .cohort import Cohort


class SplitRule(Settings):
    """Stored in a model's bundle, so that its test subjects can be found again."""

    by: Literal["subject", "meds", "calendar", "site"] = "subject"
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.2  # by subject
    test_splits: Texts = ("held_out",)  # by meds
    test_from: date | None = None  # by calendar: origins from this day on
    site_column: str = "site"  # by site
    test_sites: Texts = ()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.by == "calendar") != (self.test_from is not None):
            raise ValueError("`by: calendar` and `test_from` go together")
        if (self.by == "site") != bool(self.test_sites):
            raise ValueError("`by: site` and `test_sites` go together")
        return self


def split_cohort(cohort: Cohort, rule: SplitRule) -> tuple[Cohort, Cohort]:
    """The training subjects and the test subjects."""
    ids, is_test = cohort.outcomes.subject_id, held_out(cohort, rule)
    if is_test.all() or not is_test.any():
        raise SurvflowError(
            f"The split by {rule.by} leaves none of the {len(ids):,} subjects for "
            f"{'training' if is_test.any() else 'testing'}. Bring more subjects, or change `split`."
        )
    return cohort.subset(ids[~is_test]), cohort.subset(ids[is_test])


def held_out(cohort: Cohort, rule: SplitRule) -> Bools:
    """For each row of the outcomes, whether that subject is for testing."""
    return {"subject": _by_id, "meds": _by_meds, "calendar": _by_calendar, "site": _by_site}[rule.by](
        cohort, rule
    )


def _by_id(cohort: Cohort, rule: SplitRule) -> Bools:
    import numpy as np

    from .ids import plain_ids

    # Stored models rely on this hash to find their test subjects: it can never change.
    digests = b"".join(
        hashlib.blake2b(text.encode(), digest_size=8, person=b"survflow-test").digest()
        for text in plain_ids(cohort.outcomes.subject_id.tolist())
    )
    return np.asarray(np.frombuffer(digests, ">u8") / 2.0**64 < rule.test_share)


def _by_meds(cohort: Cohort, rule: SplitRule) -> Bools:
    if cohort.splits is None:
        raise SurvflowError("`split.by: meds` needs a MEDS folder with metadata/subject_splits.parquet.")
    return cohort.splits.reindex(cohort.outcomes.subject_id).isin(rule.test_splits).to_numpy()


def _by_calendar(cohort: Cohort, rule: SplitRule) -> Bools:
    if cohort.origins is None:
        raise SurvflowError(
            "`split.by: calendar` needs dates, but the data's times are numbers. Split by subject."
        )
    return (cohort.origins.reindex(cohort.outcomes.subject_id) >= str(rule.test_from)).to_numpy()


def _by_site(cohort: Cohort, rule: SplitRule) -> Bools:
    from .codes import LEVEL_MARK, matching, plain_spelling
    from .table import as_text

    codes = cohort.records.code.astype("category").cat
    rows = cohort.records[matching(codes.categories.tolist(), [rule.site_column])[codes.codes]]
    if rows.empty:
        raise SurvflowError(
            f"No record has the column or code `{rule.site_column}`. Check `split.site_column`."
        )
    level = rows.code.astype("str").str.slice(len(rule.site_column))
    level = level.str.replace(f"^(//|{LEVEL_MARK})", "", regex=True)
    site = level.where(level != "", rows.numeric_value.map(as_text))
    wanted = set(map(plain_spelling, rule.test_sites))
    is_test = site.isin([name for name in site.unique() if plain_spelling(name) in wanted])
    share = is_test.groupby(rows.subject_id).mean()
    if both := int(share.between(0, 1, inclusive="neither").sum()):
        raise SurvflowError(
            f"{both:,} subjects have records both at a test site and at another, so they would be in two "
            "splits. Give each subject one site."
        )
    return cohort.outcomes.subject_id.isin(share.index[share == 1]).to_numpy()
