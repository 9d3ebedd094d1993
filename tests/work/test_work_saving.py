"""The saving hook drops the course's widgets, and only those."""

import copy

import ipywidgets
import pytest
import tqdm.auto
import tqdm.notebook
from ipywidgets.embed import dependency_state

from rlcourse import waiting
from rlcourse.labs.foundations import ClipLab
from rlcourse.saving import STATE, WIDGET, before_save


def output_of(widget):
    return {"data": {WIDGET: {"model_id": widget.model_id}, "text/plain": repr(widget)}}


def saved(outputs, metadata):
    notebook = {"metadata": copy.deepcopy(metadata), "cells": [{"outputs": outputs}, {}]}
    before_save({"type": "notebook", "content": notebook})
    return notebook["cells"][0]["outputs"], notebook["metadata"]


def as_jupyterlab(state):
    return {"widgets": {STATE: {"version_major": 2, "state": state}}}


def as_colab(state):
    return {"widgets": {STATE: state}}


@pytest.mark.parametrize("layout", [as_jupyterlab, as_colab])
def test_a_lab_leaves_its_picture_and_other_widgets_stay_whole(layout):
    lab, replaced = ClipLab(), ClipLab()
    theirs = ipywidgets.VBox([ipywidgets.IntSlider(), lab.ratio])

    def lab_output():
        return dict(zip(["data", "metadata"], lab._repr_mimebundle_(), strict=True))

    state = dependency_state([lab.widget, replaced.widget, theirs])
    (still, other), metadata = saved([lab_output(), output_of(theirs)], layout(state))
    assert set(still["data"]) == {"image/png", "text/plain"}
    assert other == output_of(theirs)
    assert metadata == layout(dependency_state(theirs))
    assert saved([lab_output()], layout(dependency_state(lab.widget)))[1] == {}


def test_the_courses_progress_bar_leaves_nothing_and_the_learners_stays(monkeypatch):
    outputs = []

    def display(bar, metadata=None):
        outputs.append(output_of(bar) | {"metadata": metadata or {}})

    monkeypatch.setattr(tqdm.notebook, "_display", display)
    monkeypatch.setattr("IPython.display.display", display)
    monkeypatch.setattr(tqdm.auto, "tqdm", tqdm.notebook.tqdm)
    with waiting.progress(total=8) as ours:
        monkeypatch.setattr(waiting, "monotonic", lambda: float("inf"))
        ours.update(3)
    tqdm.notebook.tqdm(total=8, initial=3).close()
    _, theirs = outputs
    assert saved(outputs, {}) == ([theirs], {})
