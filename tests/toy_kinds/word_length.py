"""A whole kind of run in one file: in each fold, a linear model on the mean length of a row's words."""

import json
from dataclasses import dataclass

import numpy as np

from readability_lightning.data.folds import training_rows, validation_rows
from readability_lightning.kinds import Kind
from readability_lightning.learners.linear import LinearHead, fit_head
from readability_lightning.runs.atomic import write_json
from readability_lightning.runs.building import building
from readability_lightning.runs.planning import plan_folds
from readability_lightning.scoring.scorer import Outputs, Scorer


@dataclass(frozen=True)
class Details:
    longest: float


def lengths(corpus):
    return np.array([[np.mean([len(word) for word in text.split()])] for text in corpus.unit_texts()])


def head_file(run, fold):
    return run.fold(fold).path / "head.json"


def train(recipe, data, out):
    inputs = lengths(data.corpus)
    details = Details(float(inputs[training_rows(data.folds, "all")].max()))
    with building(plan_folds("word-length", out, recipe.to_config(), data, data.every_fold, details=details)) as work:
        for fold in work.pending:
            fit, check = training_rows(data.folds, fold), validation_rows(data.folds, fold)
            head, _ = fit_head(data.target, inputs[fit], data.true[fit], data.split.groups[fit])
            write_json(head_file(out, fold), [array.tolist() for array in head])
            work.finish_fold(fold, data.ids[check], head.predict(data.target, inputs[check]))
    return out


class WordLengthScorer(Scorer):
    def by_fold(self, corpus, folds, with_tokens=False):
        def outputs(fold):
            if fold == "all":
                return Outputs.mixed([outputs(model) for model in self.run.models])
            head = LinearHead(*map(np.array, json.loads(head_file(self.run, fold).read_text())))
            return Outputs(values := head.predict(self.target, lengths(corpus)), values[:, :0])

        return [outputs(fold) for fold in folds]

    def export(self, folder, folds):
        self.copy_files([head_file(self.run, fold) for fold in self.run.models], folder)
        return []


class WordLength(Kind):
    name = "word-length"

    def load(self, run, runtime):
        return WordLengthScorer(run)

    def notes(self, run):
        return ["It reads only the lengths of words."]

    def tables(self, run):
        return {"Word lengths": [{"longest mean": run.details(Details).longest}]}


KINDS = [WordLength()]
