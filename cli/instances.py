"""The commands about instances themselves: generate, instances, check, explain and export."""

import json
from pathlib import Path
from typing import Any

from ..formulations import families
from ..formulations.base import Instance
from ..formulations.errors import InputError, blaming
from ..formulations.files import check_json_name, check_writable, read_document
from .printing import note, print_lines, score_lines


def load_changed(file: Path, family: str | None, changes: dict[str, Any]) -> Instance:
    instance = families.load(file, family=family)
    with blaming(f"{file} with --set"):
        return families.family_of(instance).with_typed_changes(instance, changes)


def check_output(output: Path | None, *inputs: Any) -> None:
    """Before any long work: the file can be written, and is not one that the command reads."""
    if output is None:
        return
    with blaming(output):
        if any(output.resolve() == Path(str(each)).resolve() for each in inputs if each):
            raise InputError("the command reads this file; name another with -o")
        check_writable(output)


def check_plot(plot: Path | None, *inputs: Any) -> None:
    if plot is not None:
        from ..comparisons.plots.style import check_figure_name

        check_figure_name(plot)
        check_output(plot, *inputs)


def generate(
    family: str, preset: str | None, seed: int, settings: dict[str, Any], output: Path
) -> None:
    found = families.find_family(family)
    settings = found.spelled(settings)
    check_output(output, family, *map(settings.get, found.file_settings))
    check_json_name(output)
    own_options(settings, "preset", "seed")
    instance = found.generator(preset, **settings).draw(seed)
    instance.save(output)
    note(f"wrote {output}: {instance!r}")


def own_options(settings: dict[str, Any], *names: str) -> None:
    for name in settings.keys() & set(names):
        raise InputError(f"--set {name}: use --{name.replace('_', '-')} for that")


def check(instance: Instance, decision: Path, strict: bool, as_json: bool) -> None:
    from ..solvers.result import load_decision

    score = families.evaluate(
        instance.strict() if strict else instance, load_decision(instance, decision)
    )
    if as_json:
        print(json.dumps(score.to_dict(), allow_nan=False))
    else:
        print_lines(score_lines(score, families.family_of(instance)))


def write_study_instances(study: Path, folder: Path) -> None:
    """The study's methods are not read: their files need not exist yet."""
    from ..comparisons.reference import set_names
    from ..comparisons.studies.exporting import write_instances
    from ..comparisons.studies.reading import read_instances

    with blaming(study):
        is_set = str(study).lower() in set_names() and not study.is_file()
        document = {"instances": {"set": str(study)}} if is_set else read_document(study)
        cases = read_instances(document, study.parent)
    write_instances(cases, folder)
    note(f"wrote {len(cases):,} instances into {folder}")


def explain(
    file: Path, instance: Instance, form: str | None, latex: bool, options: dict[str, Any]
) -> None:
    from ..comparisons import explain

    with blaming(file):
        lesson = explain(instance, form, **options)
    print(lesson.latex() if latex else lesson)


def export(file: Path, instance: Instance, form: str | None, strict: bool, output: Path) -> None:
    from ..formulations.export import export_model

    check_output(output, file)
    model = families.build_model(instance, form, strict=strict)
    note(f"wrote {', '.join(map(str, export_model(model, output)))}")
