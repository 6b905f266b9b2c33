"""Problem (19) in three forms. With `batch_sizes` = [0] and no sample minimums it is (9)."""

from typing import Any

from ..errors import require_known
from . import model_bigm, model_minlp, model_tight
from .instance import JointInstance

FORMS = {"tight": model_tight.build, "bigm": model_bigm.build, "minlp": model_minlp.build}


def build(data: JointInstance, form: str | None = None) -> Any:
    form = "tight" if form is None else form
    require_known("form", form, FORMS)
    return FORMS[form](data)
