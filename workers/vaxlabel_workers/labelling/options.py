"""Which models label, and how. The command line, Python and deploy.yaml all end up here."""

from pathlib import Path

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.labels import TASKS, Quality, Task
from vaxlabel_shared.language import language_code
from vaxlabel_workers.models.folder import ModelFolder, open_model, shipped_model
from vaxlabel_workers.models.spec import Strict

# One model in place of the shipped one, or a model for each of some languages.
ModelChoice = str | Path | dict[str, str | Path] | None


class LabelOptions(Strict):
    only: Task | None = None
    quality: Quality = "fast"
    concern_model: ModelChoice = None
    emotion_model: ModelChoice = None
    gate: bool = True

    @property
    def tasks(self) -> tuple[Task, ...]:
        return (self.only,) if self.only else TASKS

    def models_by_language(self, task: Task) -> dict[str, ModelFolder]:
        choice = self.concern_model if task == "concern" else self.emotion_model
        overrides = choice if isinstance(choice, dict) else {}
        general = choice if isinstance(choice, str | Path) else shipped_model(task, self.quality)
        model = open_model(general, task)
        models = dict.fromkeys(model.spec.languages, model)
        for tag, source in overrides.items():
            if not (language := language_code(tag)):
                raise VaxlabelError(f"{tag!r} is not a language code, such as en or ja")
            models[language] = open_model(source, task)
        return models
