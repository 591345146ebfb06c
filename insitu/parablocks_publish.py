"""The Catalyst script through which ``paraview_engine`` enters each step.

Catalyst imports it by its bare name, which therefore must not be that of any user's module.
"""

from paraview import catalyst

from parablocks.insitu import paraview_engine

options = catalyst.Options()


def catalyst_execute(info: object) -> None:
    paraview_engine.resume()
