"""Fill the report's template."""

from typing import Any

import jinja2
from sklearn.base import is_classifier, is_regressor

from mnrbm.estimators.base import layer_sizes
from mnrbm.estimators.generation import layers_of
from mnrbm.inputs.frames import input_names, target_names
from mnrbm.plots.pictures import grey_filters
from mnrbm.report import measures, sections
from mnrbm.report.parts import Part

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mnrbm.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"thousands": "{:,}".format, "percent": measures.percent}


def render(
    model: Any,
    name: str,
    preparation: dict[str, Any],
    part: Part | None,
    source: str,
    settings: list[tuple[str, Any]],
) -> str:
    """The page for a model called `name`, and for the rows of `source` if there are any."""
    rbms, shape = layers_of(model), preparation.get("size")
    features = input_names(model, preparation)
    pictures = rbms[0].components_.reshape(-1, *shape) if shape else grey_filters(model)
    found: dict[str, Any] = {}
    classification = regression = None
    if part is not None and (part.y is not None or not measures.needs_labels(model)):
        classification = sections.classification(model, part, shape) if is_classifier(model) else {}
        found = classification.get("metrics") or measures.metrics(model, part)
        regression = is_regressor(model) and sections.regression(model, part, found)
    return TEMPLATES.get_template("report.html").render(
        policy=POLICY,
        name=name,
        estimator=type(model).__name__,
        n_inputs=getattr(model, "n_features_in_", None),
        columns=features,
        layer_sizes=layer_sizes(model),
        n_classes=len(model.classes_) if is_classifier(model) else None,
        n_targets=len(target_names(model)) if is_regressor(model) else None,
        is_fine_tuned=hasattr(model, "dbn_"),
        source=source,
        n_rows=None if part is None else len(part),
        are_images=pictures is not None,
        headlines=[*map(measures.capitalised, measures.headlines(found))],
        classification=classification,
        regression=regression,
        filters=sections.weights(rbms[0], features)
        if pictures is None
        else sections.filters(rbms[0], pictures),
        activations=None if part is None else sections.activations(model, part),
        curves=sections.curves(model.history_, is_regressor(model)),
        settings=settings,
        has_own_penalty=rbms[0].groups is not None or rbms[0].penalty is not None,
    )
